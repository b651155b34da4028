package agent

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
)

// certificates is what the files named by the environment held at one moment. The agent loads them itself, because
// the stock exporters pass over a file that they cannot use and connect without it.
type certificates struct {
	// config is nil if no file is named.
	config *tls.Config
	// digest changes when the content of any file does.
	digest [sha256.Size]byte
}

func certificatesAreSet() bool {
	return otlpVariable("CERTIFICATE").isSet() || otlpVariable("CLIENT_CERTIFICATE").isSet() || otlpVariable("CLIENT_KEY").isSet()
}

// loadCertificates reads the files. Its errors name the variables.
func loadCertificates() (certificates, error) {
	if !certificatesAreSet() {
		return certificates{}, nil
	}
	authority := otlpVariable("CERTIFICATE")
	client := otlpVariable("CLIENT_CERTIFICATE")
	key := otlpVariable("CLIENT_KEY")
	if client.isSet() != key.isSet() {
		return certificates{}, fmt.Errorf("%s and %s: set both", client.name, key.name)
	}
	authorityPEM, authorityErr := authority.readFile()
	clientPEM, clientErr := client.readFile()
	keyPEM, keyErr := key.readFile()
	if err := errors.Join(authorityErr, clientErr, keyErr); err != nil {
		return certificates{}, err
	}

	config := new(tls.Config)
	if authority.isSet() {
		config.RootCAs = x509.NewCertPool()
		usable := config.RootCAs.AppendCertsFromPEM(authorityPEM)
		if !usable {
			return certificates{}, fmt.Errorf("%s: the file holds no PEM certificate", authority.name)
		}
	}
	if client.isSet() {
		pair, err := tls.X509KeyPair(clientPEM, keyPEM)
		if err != nil {
			return certificates{}, fmt.Errorf("%s and %s: %w", client.name, key.name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return certificates{config: config, digest: sha256.Sum256(slices.Concat(authorityPEM, clientPEM, keyPEM))}, nil
}

// readFile returns the content of the file that v names, or nothing if v is not set. An error leaves out the file's
// name, in case the key itself was put in its place.
func (v variable) readFile() ([]byte, error) {
	if !v.isSet() {
		return nil, nil
	}
	content, err := os.ReadFile(v.value)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fmt.Errorf("%s: cannot read the file: %w", v.name, pathErr.Err)
	}
	return content, err
}
