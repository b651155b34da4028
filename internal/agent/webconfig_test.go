package agent

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func writeWebConfig(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "web.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func tlsSection(id testkit.Identity) string {
	return fmt.Sprintf("tls_server_config:\n  cert_file: %q\n  key_file: %q\n", id.CertificateFile, id.KeyFile)
}

// someHash has the form of a bcrypt hash.
var someHash = "$2y$10$" + strings.Repeat("hunter2", 8)[:53]

func TestProtection(t *testing.T) {
	id := testkit.NewIdentity(t)
	users := "basic_auth_users: {a: " + someHash + "}\n"
	authority := "  client_ca_file: " + strconv.Quote(id.CertificateFile) + "\n  client_auth_type: "
	for content, want := range map[string]Protection{
		"":                     {},
		"tls_server_config:\n": {},
		users:                  {Password: true},
		tlsSection(id) + users: {TLS: true, Password: true},
		tlsSection(id) + authority + "RequireAndVerifyClientCert": {TLS: true, ClientCertificate: true},
		tlsSection(id) + authority + "VerifyClientCertIfGiven":    {TLS: true},
	} {
		got, err := checkWebConfig(writeWebConfig(t, content))
		if err != nil || got != want || (got.Weakness() == "") != want.TLS {
			t.Errorf("%q: got %+v, %q and %v", content, got, got.Weakness(), err)
		}
	}
}

func TestAWrongWebConfigurationIsExplainedWithoutItsSecrets(t *testing.T) {
	id := testkit.NewIdentity(t)
	key, err := os.ReadFile(id.KeyFile)
	testkit.Must(t, err)
	encodedKey := base64.StdEncoding.EncodeToString(key)
	secrets := []string{"hunt", "$2y", strings.Split(string(key), "\n")[2][:12], encodedKey[100:112]}
	keyFile := "tls_server_config:\n  cert_file: " + strconv.Quote(id.CertificateFile) + "\n  key_file: "
	for content, want := range map[string]string{
		"hunter2":                                                         "line 1: the value is not of the kind",
		"basic_auth_users:\n  a:" + someHash:                              "line 2: the value is not of the kind",
		"basic_auth_users: !hunter2 x":                                    "not of the kind",
		"basic_auth_users: {a: !!int hunter2}":                            "not of the kind",
		"basic_auth_users: {a: hunter2}":                                  "not a bcrypt hash",
		"basic_auth_users: {a: $2y$hu" + someHash[6:] + "}":               "not a bcrypt hash",
		"basic_auth_users: {a: *hunter2}":                                 "quotation marks",
		"basic_auth_users: {a:hunter2, a:hunter2}":                        "given twice",
		"basic_auth_users:\n\ta: hunter2":                                 "line 2",
		"basic_auth_users:\nalice: " + someHash:                           "line 2: the key alice is misspelt, or wrongly indented",
		"a:" + someHash + ":":                                             "line 1: the key",
		"tls_config: {}":                                                  "the key tls_config",
		"tls_server_config: {cert_file: a.crt}":                           "key_file",
		keyFile + "missing.key":                                           "missing.key",
		keyFile + strconv.Quote(id.CertificateFile):                       "found a certificate rather than a key",
		keyFile + strconv.Quote(string(key)):                              "where its name belongs",
		keyFile + encodedKey:                                              "where its name belongs",
		tlsSection(id) + "  client_auth_type: RequireAndVerifyClientCert": "needs client_ca_file",
		tlsSection(id) + "  min_version: 1.2":                             "unknown TLS version: 1.2",
		tlsSection(id) + "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: web.yaml": "no PEM certificate",
	} {
		_, err := checkWebConfig(writeWebConfig(t, content))
		if err == nil || !strings.HasPrefix(err.Error(), "--web-config-file: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
			continue
		}
		for _, secret := range secrets {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("%q: the error has a secret: %v", content, err)
			}
		}
	}
	if _, err := checkWebConfig(os.DevNull); err == nil || !strings.Contains(err.Error(), "regular file") {
		t.Errorf("a device: got %v", err)
	}
}

func TestTheLogRemindsOfFailedConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		complaints := &serverLog{log: NewLogger(&out, false)}
		for range 16 {
			fmt.Fprintln(complaints, "http: TLS handshake error")
			time.Sleep(time.Minute)
		}
		if strings.Count(out.String(), "\n") != 2 || !strings.Contains(out.String(), "handshake error (and 14 more") {
			t.Errorf("it logged:\n%s", &out)
		}
	})
}

// pipeListener accepts one connection, which has no buffer: a write waits until the other end reads.
type pipeListener struct {
	waiting chan net.Conn
	close   func()
}

func newPipeListener() (listener pipeListener, client net.Conn) {
	server, client := net.Pipe()
	waiting := make(chan net.Conn, 1)
	waiting <- server
	return pipeListener{waiting: waiting, close: sync.OnceFunc(func() { close(waiting) })}, client
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.waiting; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	l.close()
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestAClientThatStallsUnderTLSIsCutOff(t *testing.T) {
	webConfig := writeWebConfig(t, tlsSection(testkit.NewIdentity(t)))
	const emptySettingsFrame = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	// Each client sends this much, and then reads nothing.
	for protocol, request := range map[string]string{
		"no handshake": "",
		"http/1.1":     "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n",
		"h2":           "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + emptySettingsFrame,
	} {
		t.Run(protocol, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				listener, conn := newPipeListener()
				defer conn.Close()
				a := Agent{Config: &collect.Config{ReadTimeout: 2 * time.Second}, WebConfigFile: webConfig, Log: discard}
				s := a.newServer(listener)
				closed := make(chan struct{})
				s.http.ConnState = func(_ net.Conn, state http.ConnState) {
					if state == http.StateClosed {
						close(closed)
					}
				}
				s.serve()
				defer s.close()
				if request != "" {
					client := tls.Client(conn, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{protocol}})
					_, err := io.WriteString(client, request)
					testkit.Must(t, err)
				}
				// TLS takes up to five seconds more for its farewell.
				select {
				case <-closed:
				case <-time.After(a.Config.ReadTimeout + 36*time.Second):
					t.Error("the connection is still open")
				}
			})
		})
	}
}
