package queue

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"math/big"
	"strings"
	"time"
)

// A server that has a token and no certificate derives one from the token. A client that knows the token derives the
// same, and trusts no other; only then, inside TLS, does it show the token. So each proves to the other that it knows it.
const (
	tokenHost = "token.bayesq.invalid"
	// Anyone may ask for the certificate and try guesses at the token against it, so each guess is made slow.
	tokenRounds = 100_000
	// privatePrefix starts a token that a client never sends in the clear, whatever the server claims to be.
	privatePrefix = "bayesq-"
)

// NewToken returns a random token that clients send only over TLS.
func NewToken() string { return privatePrefix + strings.ToLower(rand.Text()) }

// tokenTLS returns the configuration that a token stands for. It serves either end of a connection.
func tokenTLS(token string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, token, []byte(tokenHost), tokenRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	// Nothing here is random or read from a clock, so every holder of the token makes the same bytes.
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: tokenHost}, DNSNames: []string{tokenHost},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key, Leaf: certificate}},
		RootCAs:      trusted, ClientCAs: trusted, ServerName: tokenHost, MinVersion: tls.VersionTLS13,
	}, nil
}

// showsAnotherToken reports whether a connection failed because the server's certificate is of a token that the client lacks.
func showsAnotherToken(err error) bool {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok && len(failed.UnverifiedCertificates) > 0 && failed.UnverifiedCertificates[0].Subject.CommonName == tokenHost
}
