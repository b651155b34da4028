# TLS and authentication for "otelrdma run --listen". Copy this file to /etc/otelrdma/, and set OTELRDMA_WEB_CONFIG_FILE.
# It has the format of node_exporter's --web.config.file, which exporter-toolkit's docs/web-configuration.md describes.
#
# The service runs as a user that systemd makes up at each start, so a group has to give it this file and the key:
#   groupadd --system otelrdma-web
#   chgrp otelrdma-web web-config.yaml server.key; chmod 640 web-config.yaml server.key
#   systemctl edit otelrdma    # add SupplementaryGroups=otelrdma-web under [Service]
#
# Changes take effect at once, except that switching TLS on or off needs a restart.

tls_server_config:
  # A relative path starts in this file's folder.
  cert_file: server.crt
  key_file: server.key

  # With these two lines, only a client whose certificate one of those authorities has signed may connect.
  #client_auth_type: RequireAndVerifyClientCert
  #client_ca_file: clients.crt

# With these two lines, a client must give a name and a password.
# "htpasswd -nBC 10 prometheus" asks for the password, and prints its hash after the colon.
#basic_auth_users:
#  prometheus: HASH
