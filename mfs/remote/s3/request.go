package s3

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/mfs/remote/store"
)

// longestAnswer bounds an XML answer. A page of 1,000 long keys is about 3 MB.
const longestAnswer = 16 << 20

type request struct {
	method, key string
	query       url.Values
	// header has names in lower case.
	header map[string]string
	body   *io.SectionReader
}

// send makes one try at a request. Any status but success is an error.
func (b *Bucket) send(r request) (*http.Response, error) {
	target := *b.base
	target.Path += "/" + r.key
	target.RawPath = strings.ReplaceAll(escapeBlanks(url.QueryEscape(target.Path)), "%2F", "/")
	target.RawQuery = escapeBlanks(r.query.Encode())
	req := (&http.Request{Method: r.method, URL: &target, Header: http.Header{}}).WithContext(b.link.Context)
	sum := sha256.New()
	if r.body != nil && r.body.Size() > 0 {
		if _, err := io.Copy(sum, io.NewSectionReader(r.body, 0, r.body.Size())); err != nil {
			return nil, err
		}
		req.ContentLength, req.Body = r.body.Size(), io.NopCloser(io.NewSectionReader(r.body, 0, r.body.Size()))
	}
	b.sign(req, r.header, hex.EncodeToString(sum.Sum(nil)), time.Now())

	// A transport follows no redirect, so requests go only where the configuration says.
	answer, err := b.transport.RoundTrip(req)
	if err != nil {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		_, notTLS := errors.AsType[tls.RecordHeaderError](err)
		if err = fmt.Errorf("cannot reach the S3 server %s: %v", target.Host, err); untrusted || notTLS {
			return nil, err
		}
		return nil, store.Transient(err)
	}
	if answer.StatusCode/100 == 2 {
		return answer, nil
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(answer.Body, longestAnswer)) // the status says enough
	return nil, b.refusal(answer, text)
}

func escapeBlanks(escaped string) string { return strings.ReplaceAll(escaped, "+", "%20") }

// call makes one try at a request, and decodes its XML answer into result unless that is nil.
func (b *Bucket) call(r request, result any) (http.Header, error) {
	answer, err := b.send(r)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(io.LimitReader(answer.Body, longestAnswer))
	if err != nil {
		return nil, store.Transient(fmt.Errorf("the S3 server's answer was cut short: %v", err))
	}
	if result == nil {
		return answer.Header, nil
	}
	// A slow request is answered with status 200 before its outcome is known.
	var root struct{ XMLName xml.Name }
	if xml.Unmarshal(text, &root) == nil && root.XMLName.Local == "Error" {
		return nil, b.refusal(answer, text)
	}
	if err := xml.Unmarshal(text, result); err != nil {
		return nil, store.Transient(fmt.Errorf("the answer of %s is not an S3 server's", b.base.Host))
	}
	return answer.Header, nil
}

// retry is call, with retries.
func (b *Bucket) retry(r request, result any) (header http.Header, err error) {
	err = b.link.Retry(func() error {
		header, err = b.call(r, result)
		return err
	})
	return header, err
}

// sign adds the headers, and a signature of version 4 that covers them all.
func (c config) sign(req *http.Request, header map[string]string, bodySum string, now time.Time) {
	stamp := now.UTC().Format("20060102T150405Z")
	signed := map[string]string{"x-amz-date": stamp, "x-amz-content-sha256": bodySum}
	maps.Copy(signed, header)
	if c.token != "" {
		signed["x-amz-security-token"] = c.token
	}
	for name, value := range signed {
		req.Header.Set(name, value)
	}
	signed["host"] = req.URL.Host
	names := slices.Sorted(maps.Keys(signed))
	canonical := []string{req.Method, req.URL.EscapedPath(), req.URL.RawQuery}
	for _, name := range names {
		canonical = append(canonical, name+":"+signed[name])
	}
	canonical = append(canonical, "", strings.Join(names, ";"), bodySum)

	scope := []string{stamp[:8], c.region, "s3", "aws4_request"}
	statement := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, strings.Join(scope, "/"), sha256.Sum256([]byte(strings.Join(canonical, "\n"))))
	key := []byte("AWS4" + c.secret)
	for _, text := range append(scope, statement) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	req.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x",
		c.keyID, strings.Join(scope, "/"), strings.Join(names, ";"), key))
}

// refused is an error that the server sent.
type refused struct {
	status     int
	code, text string
}

func (e *refused) Error() string { return e.text }

func (e *refused) Is(target error) bool { return target == fs.ErrNotExist && e.code == "NoSuchKey" }

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*refused](err)
	return ok && e.code == code
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*refused](err)
	return ok && e.status == status
}

func (b *Bucket) refusal(answer *http.Response, text []byte) error {
	var said struct{ Code, Message, Region string }
	_ = xml.Unmarshal(text, &said) // a proxy's page, or no body, leaves the status
	e := &refused{status: answer.StatusCode, code: said.Code}
	switch region := cmp.Or(answer.Header.Get("X-Amz-Bucket-Region"), said.Region); {
	case region != "" && region != b.region && (e.status/100 == 3 || e.status == http.StatusBadRequest):
		e.text = fmt.Sprintf("the bucket is in the region %s, not %s: set AWS_REGION", region, b.region)
	case e.code == "NoSuchBucket":
		e.text = "no such bucket at " + b.base.Host
	case e.code == "InvalidAccessKeyId", e.code == "SignatureDoesNotMatch", e.code == "InvalidToken", e.code == "ExpiredToken":
		e.text = fmt.Sprintf("the S3 server %s does not accept the credentials (%s)", b.base.Host, e.code)
	default:
		e.text = strings.TrimSpace(fmt.Sprintf("the S3 server %s answered %s. %s", b.base.Host, cmp.Or(e.code, answer.Status), said.Message))
		for _, secret := range []string{b.token, b.secret, b.keyID} {
			if secret != "" {
				e.text = strings.ReplaceAll(e.text, secret, "***")
			}
		}
	}
	if e.status >= 500 && e.status != http.StatusNotImplemented || e.status == http.StatusTooManyRequests ||
		slices.Contains([]string{"InternalError", "SlowDown", "RequestTimeout"}, e.code) {
		return store.Transient(e)
	}
	return e
}
