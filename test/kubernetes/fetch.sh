#!/usr/bin/env bash
# fetch.sh helm|server|crds: puts that into the lab's cache, and prints the directory that has it.
source "$(dirname "$0")/../lab/common.sh"

# from_conda_forge NAME PACKAGE...: Debian 12 has neither Helm nor the API server.
from_conda_forge() {
	local into=$cache/$1
	shift
	command -v micromamba >/dev/null ||
		die "micromamba is missing, and is needed to get $* from conda-forge. Install it (https://mamba.readthedocs.io)." \
			"For 'make lab' alone, a Helm of your own will do: pass HELM=helm"
	rm -rf "$into"
	micromamba create --quiet --yes --prefix "$into" --channel conda-forge "$@" >&2
}

# The Prometheus Operator publishes its definitions in its Go module.
fetch_crds() {
	local module=github.com/prometheus-operator/prometheus-operator@v0.94.1
	(cd / && go mod download $module)
	rm -rf "$cache/operator-crds"
	install -D -m 644 -t "$cache/operator-crds" \
		"$(go env GOMODCACHE)/$module"/example/prometheus-operator-crd/monitoring.coreos.com_{podmonitors,prometheusrules}.yaml
}

case ${1:-} in
helm)
	once helm "$0" from_conda_forge helm kubernetes-helm=4.2.0
	echo "$cache/helm/bin"
	;;
server)
	once kubernetes "$0" from_conda_forge kubernetes kubernetes-server=1.34.3 etcd=3.4.16
	echo "$cache/kubernetes/bin"
	;;
crds)
	once operator-crds "$0" fetch_crds
	echo "$cache/operator-crds"
	;;
*) die "usage: fetch.sh helm|server|crds" ;;
esac
