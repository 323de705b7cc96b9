// Package s3 keeps state in a bucket of S3, or of a service that speaks its protocol.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"consolas/deploy/state"
)

const (
	callTime  = time.Minute
	writerKey = "consolas-writer"
)

type store struct {
	client *s3.Client
	bucket string
	key    string // up to "json" or "lock"
	lease  time.Duration
}

// Open gives the store prefix/name.json for the address s3://bucket/prefix, whose query may set
// region, profile and endpoint. All else comes from the usual variables and files of AWS.
func Open(ctx context.Context, address, name string) (state.Store, error) {
	if err := state.CheckName(name); err != nil {
		return nil, err
	}
	// The address is not repeated, since someone may have put a secret in it.
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.Port() != "" || u.User != nil || u.Fragment != "" {
		return nil, errors.New("write the state's address as s3://bucket/prefix, with ?region=…&profile=…&endpoint=… if needed, and without credentials")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the state's address: %w", err)
	}
	for key := range query {
		if key != "region" && key != "profile" && key != "endpoint" {
			return nil, fmt.Errorf("the state's address has the option %q, but only region, profile and endpoint are known", key)
		}
	}
	endpoint := query.Get("endpoint")
	if endpoint != "" && !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(query.Get("region")),
		config.WithSharedConfigProfile(query.Get("profile")), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings for the state: %w", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many other services know no checksum but Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return &store{client: client, bucket: u.Host, key: path.Join("/", u.Path, name+".")[1:], lease: 24 * time.Second}, nil
}

func (s *store) stateKey() string { return s.key + "json" }
func (s *store) lockKey() string  { return s.key + "lock" }

func (s *store) String() string { return "s3://" + s.bucket + "/" + s.stateKey() }

func (s *store) Read(ctx context.Context) ([]byte, error) {
	o, err := s.get(ctx, s.stateKey())
	return o.body, err
}

// object is what a key holds. It is zero if there is none.
type object struct {
	body   []byte
	etag   string
	writer string        // the token of the lock under which it was written
	age    time.Duration // by the service's own clock
}

func (s *store) get(ctx context.Context, key string) (object, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key})
	if code(err) == "NoSuchKey" {
		return object{}, nil
	}
	if err != nil {
		return object{}, s.explain(err)
	}
	defer out.Body.Close()
	o := object{etag: aws.ToString(out.ETag), writer: out.Metadata[writerKey]}
	if now, ok := middleware.GetServerTime(out.ResultMetadata); ok && out.LastModified != nil {
		o.age = now.Sub(*out.LastModified)
	}
	if o.body, err = io.ReadAll(out.Body); err != nil {
		return object{}, s.explain(err)
	}
	return o, nil
}

// errChanged means that an object is not the one that a write was to replace.
var errChanged = errors.New("another process has written it")

// put replaces the object that has the given ETag, or makes one where there is none if that is empty.
func (s *store) put(ctx context.Context, key, etag, writer string, body []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	sum := md5.Sum(body)
	in := &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(body), Metadata: map[string]string{writerKey: writer},
		ContentType: new("application/json"), ContentMD5: new(base64.StdEncoding.EncodeToString(sum[:])),
	}
	if etag == "" {
		in.IfNoneMatch = new("*")
	} else {
		in.IfMatch = &etag
	}
	out, err := s.client.PutObject(ctx, in)
	switch code(err) {
	case "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey":
		return "", errChanged
	case "NotImplemented":
		return "", s.unconditional()
	}
	if err != nil {
		return "", s.explain(err)
	}
	return aws.ToString(out.ETag), nil
}

// swap is a put that survives lost replies. A write that seemed to fail may have been made, now or in
// an earlier call, so after a failure it looks whose the object is.
func (s *store) swap(ctx context.Context, key, etag, writer string, body []byte) (string, error) {
	for tries := 1; ; tries++ {
		written, err := s.put(ctx, key, etag, writer, body)
		if err == nil {
			return written, nil
		}
		now, getErr := s.get(ctx, key)
		switch {
		case getErr != nil:
			return "", getErr
		case now.writer == writer && bytes.Equal(now.body, body):
			return now.etag, nil
		case now.writer != writer && now.etag != etag:
			return "", errChanged
		case !errors.Is(err, errChanged):
			return "", err
		case tries == 4:
			return "", fmt.Errorf("%s: the service refuses conditional writes that it should accept", s)
		}
		etag = now.etag
	}
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func (s *store) unconditional() error {
	return fmt.Errorf("%s: the service does not honour conditional writes (If-Match and If-None-Match), so it cannot lock the state: keep the state elsewhere", s)
}

func (s *store) explain(err error) error {
	if code(err) == "NoSuchBucket" {
		return fmt.Errorf("%s: there is no such bucket: create it first", s)
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != s.client.Options().Region {
			return fmt.Errorf("%s: the bucket is in another region: add ?region=%s to its address", s, url.QueryEscape(region))
		}
		if reply.HTTPStatusCode() == http.StatusForbidden {
			return fmt.Errorf("%s: access is denied (%q): it needs valid credentials with s3:GetObject, s3:PutObject and s3:ListBucket", s, code(err))
		}
	}
	return fmt.Errorf("%s: %w", s, err)
}
