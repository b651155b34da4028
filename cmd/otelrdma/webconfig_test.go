package main

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

const password = "hunter2"

// site is a folder with the shipped web configuration and the files that it names.
type site struct {
	t              *testing.T
	dir, config    string
	server, client testkit.Identity
	hash           string
}

// newSite follows the example's instructions, and takes the comment marks from the lines that begin with these words.
func newSite(t *testing.T, enabled ...string) *site {
	dir := t.TempDir()
	s := &site{t: t, dir: dir, config: filepath.Join(dir, "web-config.yaml"), server: testkit.NewIdentity(t), client: testkit.NewIdentity(t)}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	testkit.Must(t, err)
	s.hash = string(hash)
	s.copy(testkit.Repository("deploy/systemd/web-config.yaml"), "web-config.yaml")
	s.copy(s.server.CertificateFile, "server.crt")
	s.copy(s.server.KeyFile, "server.key")
	s.copy(s.client.CertificateFile, "clients.crt")
	for _, word := range enabled {
		s.edit("#"+word, word)
	}
	s.edit("HASH", s.hash)
	return s
}

var (
	withPassword    = []string{"basic_auth_users", "  prometheus"}
	withCertificate = []string{"client_"}
)

func (s *site) copy(from, name string) {
	content, err := os.ReadFile(from)
	testkit.Must(s.t, err)
	testkit.Must(s.t, os.WriteFile(filepath.Join(s.dir, name), content, 0o600))
}

// edit replaces a text throughout the configuration.
func (s *site) edit(old, replacement string) {
	s.t.Helper()
	content, err := os.ReadFile(s.config)
	testkit.Must(s.t, err)
	if !strings.Contains(string(content), old) {
		s.t.Fatalf("the configuration has no %q", old)
	}
	testkit.Must(s.t, os.WriteFile(s.config, []byte(strings.ReplaceAll(string(content), old, replacement)), 0o600))
}

// start runs an agent in another folder, and returns it with its address.
func (s *site) start() (*agentProcess, string) {
	a := startAgent(s.t, "OTELRDMA_WEB_CONFIG_FILE="+s.config, "run", "--listen", "127.0.0.1:0", "--root", testkit.EveryFile(s.t))
	return a, a.address()
}

// fetch makes a new connection. It returns the page, or the error with the code 0. A password goes in the URL.
func fetch(config *tls.Config, url string) result {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true, DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return result{stderr: err.Error()}
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return result{stderr: err.Error()}
	}
	return result{stdout: string(body), code: response.StatusCode}
}

func trusting(server testkit.Identity, own ...tls.Certificate) *tls.Config {
	return &tls.Config{RootCAs: server.Pool, Certificates: own}
}

// pages has a part of each page that the agent serves.
var pages = map[string]string{"/metrics": "rdma_port_up", "/healthz": "ok"}

func TestTLSWithAPassword(t *testing.T) {
	s := newSite(t, withPassword...)
	a, address := s.start()
	client := trusting(s.server)
	for path, content := range pages {
		fetch(client, "https://prometheus:"+password+"@"+address+path).want(t, http.StatusOK, content)
		for _, user := range []string{"", "prometheus:wrong@", "other:" + password + "@", "prometheus:" + s.hash[:7] + "@"} {
			fetch(client, "https://"+user+address+path).want(t, http.StatusUnauthorized)
		}
	}
	if log := a.stop(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "serves https://"+address+"/metrics") {
		t.Errorf("it logged:\n%s", log)
	}
}

func TestClientCertificates(t *testing.T) {
	s := newSite(t, withCertificate...)
	a, address := s.start()
	stranger := testkit.NewIdentity(t)
	for path, content := range pages {
		url := "https://" + address + path
		fetch(trusting(s.server, s.client.Certificate), url).want(t, http.StatusOK, content)
		fetch(trusting(s.server), url).want(t, 0)
		fetch(trusting(s.server, stranger.Certificate), url).want(t, 0)
		if plain := fetch(nil, "http://"+address+path); plain.code == http.StatusOK {
			t.Errorf("%s is served without TLS", path)
		}
	}
	a.stop()
}

func TestCertificatesAndPasswordsChangeWithoutARestart(t *testing.T) {
	s := newSite(t, withPassword...)
	a, address := s.start()
	url := "https://prometheus:" + password + "@" + address + "/healthz"
	fetch(trusting(s.server), url).want(t, http.StatusOK)

	// A client's failure comes first, and must not keep the agent from reporting its own.
	renewed := testkit.NewIdentity(t)
	fetch(trusting(renewed), url).want(t, 0, "certificate")
	a.await("a connection to --listen failed")
	s.copy(renewed.CertificateFile, "server.crt")
	fetch(trusting(renewed), url).want(t, 0)
	a.await("private key does not match")
	s.copy(renewed.KeyFile, "server.key")
	fetch(trusting(renewed), url).want(t, http.StatusOK)

	s.edit("prometheus: ", "grafana: ")
	fetch(trusting(renewed), url).want(t, http.StatusUnauthorized)

	// A broken file lets nobody in.
	s.edit("grafana: "+s.hash, password)
	fetch(trusting(renewed), url).want(t, 0)
	a.await("NAME: HASH")
	if log := a.stop(); strings.Contains(log, password) {
		t.Errorf("it logged the password:\n%s", log)
	}
}

func TestAPasswordWithoutTLS(t *testing.T) {
	s := newSite(t)
	testkit.Must(t, os.WriteFile(s.config, []byte("basic_auth_users:\n  prometheus: "+s.hash+"\n"), 0o600))
	a, address := s.start()
	url := "http://prometheus:" + password + "@" + address + "/healthz"
	fetch(nil, url).want(t, http.StatusOK)
	fetch(nil, "http://"+address+"/healthz").want(t, http.StatusUnauthorized)

	// Here it is the toolkit's own log that reports a broken file.
	s.edit("prometheus: "+s.hash, password)
	for range 5 {
		fetch(nil, url).want(t, http.StatusInternalServerError)
	}
	log := result{stderr: a.stop()}.want(t, 0, "unencrypted", "serves http://", "scrapes fail until").stderr
	if strings.Count(log, "\n") != 3 || strings.Contains(log, password) {
		t.Errorf("it logged:\n%s", log)
	}
}

func TestAnEmptiedWebConfigurationLetsNobodyIn(t *testing.T) {
	s := newSite(t)
	users := []byte("basic_auth_users:\n  prometheus: " + s.hash + "\n")
	testkit.Must(t, os.WriteFile(s.config, users, 0o600))
	a, address := s.start()
	fetch(nil, "http://"+address+"/metrics").want(t, http.StatusUnauthorized)

	testkit.Must(t, os.WriteFile(s.config, nil, 0o600))
	fetch(nil, "http://"+address+"/metrics").want(t, http.StatusInternalServerError)
	a.await("has no user any more")

	testkit.Must(t, os.WriteFile(s.config, users, 0o600))
	fetch(nil, "http://prometheus:"+password+"@"+address+"/metrics").want(t, http.StatusOK)
	a.stop()
}

func TestClientsCannotFloodTheLogOrHoldUpAStop(t *testing.T) {
	s := newSite(t)
	a, address := s.start()
	// The server's complaint lists the protocols that the client has asked for.
	// A probe that only opens a connection must not take the one line of the log. The server closes its end after it has complained.
	probe, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	testkit.Must(t, err)
	defer probe.Close()
	testkit.Must(t, probe.CloseWrite())
	_, err = io.ReadAll(probe)
	testkit.Must(t, err)

	noisy := trusting(s.server)
	for range 50 {
		noisy.NextProtos = append(noisy.NextProtos, "\nlevel=ERROR msg=forged\x1b[2J")
	}
	for range 20 {
		if _, err := tls.Dial("tcp", address, noisy); err == nil {
			t.Fatal("the handshake worked")
		}
	}
	a.await("forged")

	// One client stalls before its handshake, and one within its request.
	silent, err := net.Dial("tcp", address)
	testkit.Must(t, err)
	defer silent.Close()
	slow, err := tls.Dial("tcp", address, trusting(s.server))
	testkit.Must(t, err)
	defer slow.Close()
	_, err = io.WriteString(slow, "GET /metrics HTTP/1.1\r\n")
	testkit.Must(t, err)
	fetch(trusting(s.server), "https://"+address+"/metrics").want(t, http.StatusOK, "rdma_port_up")

	if log := a.stop(); strings.Count(log, "\n") != 2 || strings.Contains(log, "\x1b") || len(log) > 1000 {
		t.Errorf("it logged:\n%s", log)
	}
}

func TestTheWebConfigurationAsWindowsSavesIt(t *testing.T) {
	s := newSite(t, withPassword...)
	s.edit("\n", "\r\n")
	s.edit("# TLS and authentication", "\ufeff# TLS and authentication")
	cmd := command(t, "doctor", "--listen", "127.0.0.1:0", "--web.config.file", filepath.Join(filepath.Base(s.dir), "web-config.yaml"), "--root", testkit.EveryFile(t))
	cmd.Path, _ = filepath.Abs(cmd.Path)
	cmd.Dir = filepath.Dir(s.dir)
	output, _ := cmd.CombinedOutput() // Its status depends on the other findings.
	result{stdout: string(output)}.want(t, 0, "listen: the agent would serve https on 127.0.0.1:0 to clients with a password")

	a, address := s.start()
	fetch(trusting(s.server), "https://prometheus:"+password+"@"+address+"/healthz").want(t, http.StatusOK)
	fetch(trusting(s.server), "https://"+address+"/healthz").want(t, http.StatusUnauthorized)
	a.stop()
}

func TestAWrongSettingOfTheServerGetsOneLine(t *testing.T) {
	receiver := testkit.Receiver(t) // If a mistake is not caught, the export goes here.
	s := newSite(t, withPassword...)
	s.edit(s.hash, password)
	for flags, want := range map[string]string{
		"--web-config-file " + s.config:                      "--listen, which is not set",
		"--without-scope-labels":                             "--listen, which is not set",
		"--listen 127.0.0.1:0 --web-config-file " + s.config: "not a bcrypt hash",
		"--listen 127.0.0.1:0 --web.config.file=missing":     "--web-config-file: cannot read the file",
	} {
		for _, name := range []string{"run", "doctor"} {
			// The root would be refused too, had it been looked at.
			words := append([]string{otlp + "ENDPOINT=" + receiver.URL, name, "--root", "/no/such/place"}, strings.Fields(flags)...)
			r := run(t, words...).want(t, exitUsage, want)
			if r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || strings.Contains(r.stderr, password) {
				t.Errorf("%s %s printed:\n%s%s", name, flags, r.stdout, r.stderr)
			}
		}
	}
}

func TestWithoutScopeLabels(t *testing.T) {
	root := testkit.EveryFile(t)
	for value, want := range map[string]bool{"false": true, "true": false} {
		a := startAgent(t, "OTELRDMA_WITHOUT_SCOPE_LABELS="+value, "run", "--listen", "127.0.0.1:0", "--root", root)
		page := get(t, "http://"+a.address()+"/metrics").want(t, http.StatusOK, "\nrdma_port_up{", "\ntarget_info{")
		if got := strings.Contains(page.stdout, "otel_scope"); got != want {
			t.Errorf("with %s, the page is:\n%.2000s", value, page.stdout)
		}
		a.stop()
	}
}
