//go:build lab

package lab

import (
	"crypto/tls"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

// This test follows the instructions in web-config.yaml.
func TestAGroupGivesTheUnitItsKey(t *testing.T) {
	s := startSystemd(t)
	identity := testkit.NewIdentity(t)
	guest.Undo(t, "rm -r /etc/group /etc/otelrdma")
	guest.Sh(t, `mkdir /etc/otelrdma; cd /etc/otelrdma
		cp /deploy/systemd/web-config.yaml .; cp %s server.crt; cp %s server.key; chmod 644 server.crt
		echo otelrdma-web:x:900: >/etc/group
		chgrp otelrdma-web web-config.yaml server.key; chmod 640 web-config.yaml server.key
		printf '[Service]\nSupplementaryGroups=otelrdma-web\n' >/etc/systemd/system/otelrdma.service.d/override.conf
		printf 'OTELRDMA_LISTEN=127.0.0.1:0\nOTELRDMA_WEB_CONFIG_FILE=/etc/otelrdma/web-config.yaml\n' >/etc/default/otelrdma
		rm -f %s; %[4]s systemctl daemon-reload; %[4]s systemctl start otelrdma`, identity.CertificateFile, identity.KeyFile, serviceLog, s.enter)
	var log []byte
	guest.Until(t, "the service has logged a line", func() bool {
		log, _ = os.ReadFile(serviceLog)
		return len(log) > 0
	})
	url := regexp.MustCompile(`https://127\.0\.0\.1:\d+/metrics`).Find(log)
	if url == nil {
		t.Fatalf("it logged:\n%s", log)
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: identity.Pool}, DisableKeepAlives: true}}
	response, err := client.Get(string(url))
	guest.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the scrape got %s", response.Status)
	}
}
