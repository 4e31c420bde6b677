package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/mfs/remote/store"
)

// scripted returns a bucket whose server gives some answers in turn: those that a real one does not give on demand.
func scripted(t *testing.T, answers ...http.HandlerFunc) *Bucket {
	queue := make(chan http.HandlerFunc, len(answers))
	for _, answer := range answers {
		queue <- answer
	}
	close(queue)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer := <-queue; answer != nil {
			answer(w, r)
		} else {
			t.Errorf("a request too many: %s %s", r.Method, r.URL)
		}
	}))
	t.Cleanup(func() {
		if server.Close(); len(queue) > 0 {
			t.Errorf("%d requests were not made", len(queue))
		}
	})
	env := map[string]string{"HOME": t.TempDir(), "AWS_ENDPOINT_URL": server.URL, "WEIR_REMOTE_RETRIES": "1",
		"AWS_ACCESS_KEY_ID": "the-id", "AWS_SECRET_ACCESS_KEY": "the-secret", "AWS_SESSION_TOKEN": "the-token"}
	link, _ := store.NewLink(context.Background(), func(name string) string { return env[name] })
	b, err := Open(link, "feeds")
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

func failure(status int, code, message string) http.HandlerFunc {
	return answer(status, "<Error><Code>"+code+"</Code><Message>"+message+"</Message></Error>")
}

func TestAListingOfSeveralPages(t *testing.T) {
	b := scripted(t,
		answer(200, `<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated><NextContinuationToken>a+b</NextContinuationToken>
			<Contents><Key>in/a+%2B</Key><Size>3</Size><ETag>"1"</ETag></Contents></ListBucketResult>`),
		failure(503, "SlowDown", ""),
		func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `<ListBucketResult><CommonPrefixes><Prefix>in/%s/</Prefix></CommonPrefixes></ListBucketResult>`, r.URL.Query().Get("continuation-token"))
		})
	infos, err := b.List("in/", "")
	if err != nil || len(infos) != 2 || infos[0] != (store.Info{Path: "in/a +", Size: 3, Version: "1"}) || infos[1] != (store.Info{Path: "in/a+b", Folder: true}) {
		t.Errorf("got %+v, %v", infos, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, answers := range map[string][]http.HandlerFunc{
		"is in the region eu-west-2, not us-east-1": {answer(301, "", "X-Amz-Bucket-Region", "eu-west-2", "Location", "/elsewhere")},
		"AccessDenied. *** with *** may not":        {failure(403, "AccessDenied", "the-id with the-token may not")},
		"502 Bad Gateway. (tries: 2)":               {answer(502, "<html>"), answer(502, "<html>")},
		"is not an S3 server's":                     {answer(200, "<html></html>"), answer(200, "<html></html>")},
	} {
		if _, err := scripted(t, answers...).List("", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnErrorWithStatus200IsNoSuccess(t *testing.T) {
	old := answer(200, "old", "ETag", `"1"`)
	b := scripted(t, old, failure(200, "InvalidPart", ""), old, answer(200, ""))
	err := b.Publish(&store.Upload{Path: "a", Token: "t", Before: "1", Endpoint: b.base.String(), ID: "u", Parts: []string{"p"}})
	if err == nil || !strings.Contains(err.Error(), "InvalidPart") {
		t.Errorf("got %v", err)
	}
}

func TestAnUploadThatTheServerDropsIsBegunAgain(t *testing.T) {
	started := func(id string) http.HandlerFunc {
		return answer(200, "<InitiateMultipartUploadResult><UploadId>"+id+"</UploadId></InitiateMultipartUploadResult>")
	}
	b := scripted(t, started("a"), failure(404, "NoSuchUpload", ""), started("b"), answer(500, ""), answer(200, "", "ETag", `"p"`))
	u, recorded := &store.Upload{Path: "a"}, ""
	err := b.Send(u, io.NewSectionReader(strings.NewReader("new"), 0, 3), func() error { recorded += u.ID; return nil })
	if got := fmt.Sprintln(recorded, u.ID, u.Parts, err); got != "ab b [p] <nil>\n" {
		t.Errorf("got %s", got)
	}
}

func TestAServerThatIgnoresConditionsOrRanges(t *testing.T) {
	for want, version := range map[string]string{"changed while": `"2"`, "cannot send part": `"1"`} {
		_, err := scripted(t, answer(200, "whole", "ETag", version)).Read(store.Info{Path: "a", Version: "1"}, 2, 3)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// TestBucketURLs only builds text: it opens no bucket.
func TestBucketURLs(t *testing.T) {
	for given, want := range map[[3]string]string{
		{"feeds", "eu-west-2", ""}:                         "https://feeds.s3.eu-west-2.amazonaws.com <nil>",
		{"a.b", "eu-west-2", ""}:                           "https://s3.eu-west-2.amazonaws.com/a.b <nil>",
		{"feeds", "any", "http://127.0.0.1:9000/"}:         "http://127.0.0.1:9000/feeds <nil>",
		{"feeds", "any", "127.0.0.1:9000"}:                 "must be https://HOST",
		{"feeds", "any", "http://me:hunter2@127.0.0.1:80"}: "with no credentials in it",
		{"feeds", "a/b", ""}:                               "not the name of a region",
	} {
		if got := fmt.Sprintln(bucketURL(given[0], given[1], given[2])); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gave %s", given, got)
		}
	}
}
