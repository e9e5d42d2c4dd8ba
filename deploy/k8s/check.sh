#!/usr/bin/env bash
# Validates the manifests against a real Kubernetes API server on loopback. No pod runs.
# Needs etcd, kube-apiserver, kubectl and openssl. If KEDA_CRD names KEDA's
# keda.sh_scaledjobs.yaml, the ScaledJob is validated too; otherwise it is left out.
set -euo pipefail
cd "$(dirname "$0")"
dir=$(mktemp -d)
token=$(openssl rand -hex 16)
openssl genrsa -out "$dir/sa.key" 2048 2>/dev/null
echo "$token,admin,1,system:masters" >"$dir/tokens.csv"

client=http://127.0.0.1:24379 peer=http://127.0.0.1:24380 api=https://127.0.0.1:24443
etcd --data-dir "$dir/etcd" --listen-client-urls $client --advertise-client-urls $client \
  --listen-peer-urls $peer --initial-advertise-peer-urls $peer --initial-cluster default=$peer >"$dir/etcd.log" 2>&1 &
etcd_pid=$!
kube-apiserver --etcd-servers=$client --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port=24443 \
  --endpoint-reconciler-type=none --cert-dir="$dir/certs" --token-auth-file="$dir/tokens.csv" --authorization-mode=RBAC \
  --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=$api --service-account-key-file="$dir/sa.key" \
  --service-account-signing-key-file="$dir/sa.key" --disable-admission-plugins=ServiceAccount >"$dir/api.log" 2>&1 &
api_pid=$!
trap '{ kill -9 $api_pid $etcd_pid; wait; } 2>/dev/null || true; rm -rf "$dir"' EXIT

k() { kubectl --kubeconfig=/dev/null --cache-dir="$dir/cache" -s $api --certificate-authority="$dir/certs/apiserver.crt" --token="$token" "$@"; }
for _ in $(seq 180); do k get --raw /readyz >/dev/null 2>&1 && break; sleep 1; done
k get --raw /readyz >/dev/null || { tail "$dir/api.log"; exit 1; }

# The namespace asks for warnings under Pod Security "restricted", and any warning fails the check.
k apply -f base/namespace.yaml
validate() { k apply --dry-run=server --warnings-as-errors -f -; }
if [[ -n ${KEDA_CRD:-} ]]; then
  k create -f "$KEDA_CRD"
  # kubectl wait fails on a definition that has no conditions yet.
  k wait --for='jsonpath={.status.acceptedNames.kind}=ScaledJob' crd/scaledjobs.keda.sh
  k wait --for=condition=established crd/scaledjobs.keda.sh
fi
for folder in base job keda; do
  kubectl kustomize $folder |
    awk -v keep="${KEDA_CRD:-}" 'BEGIN { RS = ORS = "\n---\n" } keep || !/kind: ScaledJob/' | validate
done

if kubectl kustomize base | sed 's/runAsNonRoot: true/runAsNonRoot: false/' | validate >/dev/null 2>&1; then
  echo "the check accepted pods that may run as root" >&2
  exit 1
fi
echo "the manifests are valid"
