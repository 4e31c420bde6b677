package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// config is where a bucket is and who asks. Credentials are static: nothing is ever asked for them over the network.
type config struct {
	keyID, secret, token string
	region               string
	// base is the bucket's own URL.
	base *url.URL
}

func loadConfig(bucket string, getenv func(string) string) (c config, err error) {
	name, home := cmp.Or(getenv("AWS_PROFILE"), "default"), filepath.Join(cmp.Or(getenv("HOME"), "/"), ".aws")
	credentialsFile := cmp.Or(getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, "credentials"))
	profile := map[string]string{}
	section := "profile " + name
	if name == "default" {
		section = name
	}
	if err := readSection(profile, cmp.Or(getenv("AWS_CONFIG_FILE"), filepath.Join(home, "config")), section); err != nil {
		return c, err
	}
	if err := readSection(profile, credentialsFile, name); err != nil {
		return c, err
	}

	c.keyID, c.secret, c.token = getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN")
	if c.keyID == "" && c.secret == "" {
		c.keyID, c.secret, c.token = profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]
	}
	c.keyID, c.secret, c.token = strings.TrimSpace(c.keyID), strings.TrimSpace(c.secret), strings.TrimSpace(c.token)
	if c.keyID == "" || c.secret == "" {
		return c, fmt.Errorf("no S3 credentials: set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them under [%s] in %s", name, credentialsFile)
	}
	c.region = cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"), profile["region"], "us-east-1")
	c.base, err = bucketURL(bucket, c.region, cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"]))
	return c, err
}

func bucketURL(bucket, region, endpoint string) (*url.URL, error) {
	if endpoint == "" {
		if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return nil, fmt.Errorf("%q is not the name of a region", region)
		}
		host := "s3." + region + ".amazonaws.com"
		// Amazon's certificate does not cover a bucket name with a dot in it.
		if !strings.Contains(bucket, ".") {
			return &url.URL{Scheme: "https", Host: bucket + "." + host}, nil
		}
		endpoint = "https://" + host
	}
	base, err := url.Parse(endpoint)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "" {
		return nil, errors.New("the S3 endpoint must be https://HOST[:PORT] or http://HOST[:PORT], with no credentials in it")
	}
	base.Path = strings.TrimSuffix(base.Path, "/") + "/" + bucket
	return base, nil
}

// readSection adds the settings of one section of an INI file, if there is such a file.
func readSection(settings map[string]string, path, section string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	inside, nested := false, false
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		indented := line[0] == ' ' || line[0] == '\t'
		if heading, found := strings.CutPrefix(strings.TrimSpace(line), "["); found {
			heading, _, _ = strings.Cut(heading, "]")
			inside, nested = strings.TrimSpace(heading) == section, false
		} else if name, value, found := strings.Cut(line, "="); found && inside && !(nested && indented) {
			// The indented lines after a setting with no value are its own.
			value = strings.TrimSpace(value)
			settings[strings.ToLower(strings.TrimSpace(name))], nested = value, value == ""
		}
	}
	return err
}
