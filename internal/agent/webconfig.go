package agent

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
)

const webConfigFlag = "--web-config-file"

// Protection is what the web configuration file asks of a client.
type Protection struct {
	TLS               bool
	ClientCertificate bool // that one of the trusted authorities has signed
	Password          bool
}

// Scheme returns the scheme of the server's URLs.
func (p Protection) Scheme() string {
	if p.TLS {
		return "https"
	}
	return "http"
}

// Weakness says how the file protects less than its user will think, or returns "".
func (p Protection) Weakness() string {
	switch {
	case p.TLS:
		return ""
	case p.Password:
		return webConfigFlag + " sets no TLS, so passwords cross the network unencrypted"
	}
	return webConfigFlag + " sets neither TLS nor a user, so anybody may read the metrics"
}

// CheckServer refuses the settings of --listen that cannot work, and says how its port is protected.
func (a *Agent) CheckServer() (Protection, error) {
	switch {
	case a.Listen == "" && a.WebConfigFile != "":
		return Protection{}, errors.New(webConfigFlag + " protects the port of --listen, which is not set")
	case a.Listen == "" && a.WithoutScopeLabels:
		return Protection{}, errors.New("--without-scope-labels applies to --listen, which is not set; with OTLP, the Collector or Prometheus adds those labels")
	}
	if err := checkListen(a.Listen); err != nil {
		return Protection{}, err
	}
	return checkWebConfig(a.WebConfigFile)
}

// checkWebConfig reads exporter-toolkit's web configuration file, if there is one, and the files that it names.
// Its error holds no secret.
func checkWebConfig(path string) (Protection, error) {
	if path == "" {
		return Protection{}, nil
	}
	// A pipe would be empty from the second request on, and an empty file lets everybody in.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Protection{}, errors.New(webConfigFlag + ": it must be a regular file, because it is read again for each request")
	}
	content, err := variable{name: webConfigFlag, value: path}.readFile()
	if err != nil {
		return Protection{}, err
	}
	protection, err := parseWebConfig(path, content)
	if err != nil {
		return Protection{}, fmt.Errorf("%s: %s", webConfigFlag, withoutSecrets(err.Error()))
	}
	return protection, nil
}

func parseWebConfig(path string, content []byte) (Protection, error) {
	if err := web.Validate(path); err != nil {
		return Protection{}, err
	}
	var config web.Config
	if err := yaml.Unmarshal(content, &config); err != nil {
		return Protection{}, err
	}
	protection := Protection{TLS: config.TLSConfig.IsEnabled(), Password: len(config.Users) > 0}
	if !protection.TLS {
		return protection, nil
	}
	config.TLSConfig.SetDirectory(filepath.Dir(path))
	server, err := web.ConfigToTLSConfig(&config.TLSConfig)
	if err != nil {
		return Protection{}, err
	}
	// The toolkit passes over authorities that it cannot parse, and would then turn every client away.
	if server.ClientCAs.Equal(x509.NewCertPool()) {
		return Protection{}, errors.New("client_ca_file or client_ca holds no PEM certificate")
	}
	if server.ClientCAs == nil && server.ClientAuth >= tls.VerifyClientCertIfGiven {
		return Protection{}, errors.New("client_auth_type needs client_ca_file; without it, a certificate from any public authority would be trusted")
	}
	protection.ClientCertificate = server.ClientAuth == tls.RequireAndVerifyClientCert
	return protection, nil
}

// hasUsers reports whether the file asks for a password now. It runs for every request, so unlike checkWebConfig it loads no certificate.
func hasUsers(path string) bool {
	content, err := os.ReadFile(path)
	var config web.Config
	return err == nil && yaml.Unmarshal(content, &config) == nil && len(config.Users) > 0
}

// quotingErrors are the errors of YAML, bcrypt and the toolkit that quote the file, where a password or a key may stand
// in the wrong place. Each is replaced from its start to the end of the message, which leaves a line's number.
var quotingErrors = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`yaml: unmarshal errors:\s*`), ""},
	{regexp.MustCompile(`(?s)field (?:([\w-]+)|.*?) not found in type.*`), "the key $1 is misspelt, or wrongly indented"},
	{regexp.MustCompile(`(?s)cannot (unmarshal|decode) .*`), "the value is not of the kind that belongs there; a user is written as 'NAME: HASH'"},
	{regexp.MustCompile(`(?s)key .* already set in map.*`), "a name is given twice"},
	{regexp.MustCompile(`(?s)(unknown anchor|anchor '|invalid map key).*`), "a value that begins with *, & or { needs quotation marks"},
	{regexp.MustCompile(`(?s)(crypto/bcrypt|strconv\.Atoi): .*`), "a password in basic_auth_users is not a bcrypt hash; 'htpasswd -nBC 10 NAME' makes one"},
	{regexp.MustCompile(`(?s)\S*(-----BEGIN|[\w+/=]{150}).*`), "[hidden]: a file's content stands where its name belongs"},
}

// withoutSecrets rewrites a message that may hold an error about the web configuration file.
func withoutSecrets(message string) string {
	for _, quoting := range quotingErrors {
		message = quoting.pattern.ReplaceAllString(message, quoting.replacement)
	}
	return message
}
