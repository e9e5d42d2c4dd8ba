package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

// The times of an outage. Tests shorten them.
var (
	// patience is how long calls are repeated. Throttling can last a minute.
	patience = 2 * time.Minute
	// longestPause bounds the wait between tries, and so what an outage costs beyond its own length.
	longestPause = 2 * time.Second
	// silence is how long a server may send nothing before the call is made again.
	silence = 30 * time.Second
)

// Waiting, if set before the first call to S3, is told once of each outage that lasts a few seconds.
var Waiting func(cause error, patience time.Duration)

// An s3Client shares connections, credentials and the news of an outage among the stores of a process.
type s3Client struct {
	api         *awss3.Client
	credentials aws.CredentialsProvider // nil for unsigned requests
	identified  atomic.Bool             // whether that has ever given any
	regions     sync.Map                // of the buckets that are not in the configured one

	mu                      sync.Mutex // guards the rest
	firstFailed, lastFailed time.Time  // since the last call that was answered
	announced               bool
}

// s3Clients has a function that returns the client, for each setting of the AWS variables.
var s3Clients sync.Map

func sharedS3Client() (*s3Client, error) {
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	load, _ := s3Clients.LoadOrStore(strings.Join(variables, "\x00"), sync.OnceValues(newS3Client))
	return load.(func() (*s3Client, error))()
}

func newS3Client() (*s3Client, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = 4*Overlap, 4*Overlap, silence
	})
	settings, err := config.LoadDefaultConfig(context.Background(),
		config.WithHTTPClient(transport), config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings: %w", err)
	}
	// The SDK has no setting for a public bucket, so this one is GDAL's.
	if slices.Contains([]string{"yes", "true", "1"}, strings.ToLower(os.Getenv("AWS_NO_SIGN_REQUEST"))) {
		settings.Credentials = nil
	}
	api := awss3.NewFromConfig(settings, func(o *awss3.Options) {
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the SDK's counts attempts, and call counts time
		o.UsePathStyle = o.BaseEndpoint != nil
		// Blobs have checksums of their own, and many other servers refuse the SDK's.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	})
	if endpoint := api.Options().BaseEndpoint; endpoint != nil {
		if u, err := url.Parse(*endpoint); err != nil || u.Host == "" {
			return nil, errors.New("AWS_ENDPOINT_URL, or the endpoint_url of the profile, must look like https://HOST:PORT")
		}
	}
	return &s3Client{api: api, credentials: settings.Credentials}, nil
}

// A request makes one call to S3, with an option that it must pass on.
type request func(option func(*awss3.Options)) error

// call repeats a request on a bucket for as long as its failure may pass.
func (c *s3Client) call(ctx context.Context, bucket string, send request) error {
	started, redirected := time.Now(), false
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		passing, err := c.try(ctx, bucket, send)
		if region := regionIn(err); region != "" && region != c.regionOf(bucket) && !redirected {
			c.regions.Store(bucket, region)
			redirected = true
			continue
		}
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !passing {
			c.noteAnswer()
			return brief(err)
		}
		if max(c.noteFailure(brief(err)), time.Since(started)) > patience {
			return badinput.Passing(fmt.Errorf("S3 has been failing for %v: %w", patience, brief(err)))
		}
		if err := sleep(ctx, pause/2+rand.N(pause/2)); err != nil {
			return err
		}
	}
}

// try sends a request once, and reports whether it has failed in a way that may pass.
func (c *s3Client) try(ctx context.Context, bucket string, send request) (passing bool, err error) {
	if c.credentials != nil && !c.identified.Load() {
		// The chain ends with the machine's role, so having none looks like a broken connection.
		if _, err := c.credentials.Retrieve(ctx); err != nil {
			return isBusy(err), fmt.Errorf("no AWS credentials (%s). Set AWS_PROFILE or AWS_ACCESS_KEY_ID; for a public bucket, AWS_NO_SIGN_REQUEST=yes", withoutSecrets(err).Error())
		}
		c.identified.Store(true)
	}
	err = send(func(o *awss3.Options) { o.Region = c.regionOf(bucket) })
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if err == nil || untrusted || errors.Is(err, http.ErrSchemeMismatch) || status(err) == http.StatusNotImplemented {
		return false, err
	}
	// A body that breaks off fails to decode, under the status of a success.
	_, garbled := errors.AsType[*smithy.DeserializationError](err)
	return isBusy(err) || garbled && status(err) == http.StatusOK || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool(), err
}

func isBusy(err error) bool {
	return status(err) >= http.StatusInternalServerError || status(err) == http.StatusTooManyRequests || status(err) == http.StatusRequestTimeout
}

func (c *s3Client) regionOf(bucket string) string {
	if region, ok := c.regions.Load(bucket); ok {
		return region.(string)
	}
	return c.api.Options().Region
}

func (c *s3Client) noteAnswer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastFailed = time.Time{}
}

// noteFailure returns how long every call has been failing. Once that passes the patience, a process
// that is closing down does not wait it out again for each thing that it would save.
func (c *s3Client) noteFailure(cause error) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.lastFailed) > 2*silence {
		c.firstFailed, c.announced = now, false
	}
	c.lastFailed = now
	if now.Sub(c.firstFailed) > 2*longestPause && !c.announced && Waiting != nil {
		c.announced = true
		Waiting(cause, patience)
	}
	return now.Sub(c.firstFailed)
}

// response returns the answer behind an error, whose body the SDK has closed.
func response(err error) http.Response {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil && failure.Response.Response != nil {
		return *failure.Response.Response
	}
	return http.Response{}
}

// status returns the HTTP status behind an error, or 0.
func status(err error) int { return response(err).StatusCode }

// regionIn returns where S3 says that the bucket of a refused request is.
func regionIn(err error) string { return response(err).Header.Get("X-Amz-Bucket-Region") }

// code returns S3's name for an error, such as NoSuchKey.
func code(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	return ""
}

// A briefError has the words of a server or of the network, without the SDK's account of the request.
type briefError struct {
	text  string
	whole error
}

func (e briefError) Error() string { return e.text }
func (e briefError) Unwrap() error { return e.whole }

func brief(err error) error {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return briefError{fmt.Sprintf("%s (%d %s)", cmp.Or(failure.ErrorMessage(), http.StatusText(status(err))), status(err), failure.ErrorCode()), err}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return briefError{failure.Err.Error(), err}
	}
	return withoutSecrets(err)
}

// withoutSecrets drops the output of a credential_process, which the SDK quotes if it cannot parse it.
func withoutSecrets(err error) error {
	if failure, ok := errors.AsType[*processcreds.ProviderError](err); ok && strings.Contains(failure.Error(), "process output:") {
		return briefError{"what the credential_process printed is not the JSON of credentials", err}
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
