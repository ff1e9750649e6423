#!/bin/bash
# Installs those of the named Debian packages that are missing, and says which.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: make sure that the equivalents of these are installed: $*" >&2
    exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u)
mapfile -t missing < <(printf '%s\n' "$@" | sort -u | comm -23 - <(echo "$installed") | grep .)
((${#missing[@]})) || exit 0

echo "Installing Debian packages: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)

# The lab starts its own sshd and web server inside its namespaces. Debian would also start them on
# this machine, now and at each boot; a policy and a preset forbid both while we install.
# shellcheck disable=SC2016 # expanded by the inner shell
"${as_root[@]}" bash -euc '
    made=()
    trap "rm -f \"\${made[@]}\"" EXIT
    if [[ ! -e /usr/sbin/policy-rc.d ]]; then
        made+=(/usr/sbin/policy-rc.d)
        printf "#!/bin/sh\nexit 101\n" >/usr/sbin/policy-rc.d
        chmod 755 /usr/sbin/policy-rc.d
    fi
    mkdir -p /run/systemd/system-preset
    made+=(/run/systemd/system-preset/00-siamgate-lab.preset)
    echo "disable *" >"${made[-1]}"
    export DEBIAN_FRONTEND=noninteractive
    apt-get -qq -o DPkg::Lock::Timeout=600 update
    apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "$@" >/dev/null
' install "${missing[@]}"
