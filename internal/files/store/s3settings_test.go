package store_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/store"
)

// echoSigner stands in for S3, whose every object says who signed the request, for STS, and for a container's credentials.
func echoSigner(w http.ResponseWriter, r *http.Request) {
	const later = "2999-01-01T00:00:00Z"
	signer := r.Header.Get("Authorization")
	switch {
	case r.URL.Path == "/pod":
		fmt.Fprintf(w, `{"AccessKeyId": "pod", "SecretAccessKey": "s", "Token": "t", "Expiration": %q}`, later)
	case r.FormValue("Action") != "":
		fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%[1]s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), later)
	case strings.HasPrefix(r.URL.Path, "/elsewhere/") && !strings.Contains(signer, "ap-south-1"):
		w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
		w.WriteHeader(http.StatusMovedPermanently)
	default:
		fmt.Fprintf(w, "signed by [%s]", signer)
	}
}

func TestAWSSettings(t *testing.T) {
	plain, secure := httptest.NewServer(http.HandlerFunc(echoSigner)), httptest.NewUnstartedServer(http.HandlerFunc(echoSigner))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		ok(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	config := file(`
[profile keys]
region = eu-north-1
aws_access_key_id = keys
aws_secret_access_key = s
[profile role]
role_arn = arn:aws:iam::123456789012:role/r
source_profile = keys
[profile process]
credential_process = cat ` + file(`{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}`) + `
[profile process-with-banner]
credential_process = cat ` + file(`Welcome! {"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "made-up-secret"}`) + `
[profile sso]
sso_start_url = ` + plain.URL + `
sso_region = us-east-1
sso_account_id = 123456789012
sso_role_name = r
[profile service]
aws_access_key_id = service
aws_secret_access_key = s
services = mine
[services mine]
s3 =
  endpoint_url = ` + plain.URL + "\n")
	authority := file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	// The SDK does not apply AWS_ENDPOINT_URL to the services that give credentials.
	common := fmt.Sprintf("EC2_METADATA_DISABLED=true ACCESS_KEY_ID= SECRET_ACCESS_KEY= REGION= CONFIG_FILE=%s "+
		"ENDPOINT_URL=%[2]s ENDPOINT_URL_STS=%[2]s ENDPOINT_URL_SSO=%[2]s ENDPOINT_URL_SSO_OIDC=%[2]s ", config, plain.URL)
	for _, c := range []struct{ settings, bucket, want string }{
		{"PROFILE=keys", "b", "/eu-north-1/"},
		{"PROFILE=keys DEFAULT_REGION=sa-east-1", "b", "/sa-east-1/"},
		{"PROFILE=keys", "elsewhere", "/ap-south-1/"},
		{"PROFILE=role", "b", "Credential=AssumeRole/"},
		{"PROFILE=process", "b", "Credential=process/"},
		{"PROFILE=process-with-banner", "b", "not the JSON of credentials"},
		{"PROFILE=sso", "b", "SSO session has expired or is invalid"},
		{"PROFILE=service ENDPOINT_URL=", "b", "Credential=service/"},
		{"PROFILE=missing", "b", "missing"},
		{"WEB_IDENTITY_TOKEN_FILE=" + file("token") + " ROLE_ARN=arn:aws:iam::123456789012:role/r", "b", "Credential=AssumeRoleWithWebIdentity/"},
		{"CONTAINER_CREDENTIALS_FULL_URI=" + plain.URL + "/pod CONTAINER_AUTHORIZATION_TOKEN_FILE=" + file("token"), "b", "Credential=pod/"},
		{"", "b", "no AWS credentials"},
		{"NO_SIGN_REQUEST=yes", "b", "signed by []"},
		{"PROFILE=keys ENDPOINT_URL_S3=" + secure.URL, "b", "certificate"},
		{"PROFILE=keys ENDPOINT_URL_S3=" + secure.URL + " CA_BUNDLE=" + authority, "b", "Credential=keys/"},
		{"PROFILE=keys ENDPOINT_URL=nonsense", "b", "https://HOST:PORT"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if runtime.GOOS == "windows" && strings.HasPrefix(c.settings, "PROFILE=process") {
				t.Skip("needs cat")
			}
			t.Setenv("HOME", t.TempDir())
			for _, setting := range strings.Fields(common + c.settings) {
				name, value, _ := strings.Cut("AWS_"+setting, "=")
				t.Setenv(name, value)
				if value == "" {
					ok(t, os.Unsetenv(name))
				}
			}
			var got []byte
			s, err := store.At("s3://" + c.bucket)
			if err == nil {
				got, err = store.ReadAll(t.Context(), s, "key")
			}
			if text := fmt.Sprint(string(got), err); !strings.Contains(text, c.want) || strings.Contains(text, "made-up-secret") {
				t.Errorf("with %s: got %q and %v", c.settings, got, err)
			}
		})
	}
}
