package testkit

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/sink"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Receiver opens an OTLP receiver on loopback until the test ends. It speaks gRPC unless options are given.
func Receiver(t testing.TB, options ...sink.Options) *sink.Sink {
	t.Helper()
	var chosen sink.Options
	if len(options) > 0 {
		chosen = options[0]
	}
	receiver, err := sink.Start(chosen)
	Must(t, err)
	t.Cleanup(receiver.Stop)
	return receiver
}

// Received returns the points of all exports.
func Received(receiver *sink.Sink) (all Points) {
	for _, export := range receiver.Exports() {
		all = append(all, export.Points...)
	}
	return all
}

// ExportAt waits for the export with that index, counting from 0.
func ExportAt(t testing.TB, receiver *sink.Sink, index int) sink.Export {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	export, err := receiver.At(ctx, index)
	if err != nil {
		t.Fatalf("export %d did not arrive: %v", index, err)
	}
	return export
}

// TimesOf returns the times of the only point of an export that matches a query.
func TimesOf(t testing.TB, export sink.Export, query string) sink.Times {
	t.Helper()
	return export.Times[Points(export.Points).One(t, query).Series()]
}

// Identity is a self-signed certificate for 127.0.0.1, as a server and as a client.
type Identity struct {
	CertificateFile, KeyFile string
	Certificate              tls.Certificate
	Pool                     *x509.CertPool
}

// NewIdentity makes a new key and its certificate, and writes both to files that last until the test ends.
func NewIdentity(t testing.TB) Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = "otelrdma test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	dir := t.TempDir()
	id := Identity{CertificateFile: filepath.Join(dir, "certificate.pem"), KeyFile: filepath.Join(dir, "key.pem"), Pool: x509.NewCertPool()}
	Must(t, os.WriteFile(id.CertificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	Must(t, os.WriteFile(id.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	id.Certificate, err = tls.LoadX509KeyPair(id.CertificateFile, id.KeyFile)
	Must(t, err)
	id.Pool.AddCert(id.Certificate.Leaf)
	return id
}
