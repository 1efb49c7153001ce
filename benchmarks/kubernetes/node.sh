#!/bin/sh
# node.sh KUBECONFIG KUBELET-OPTION...
# One node, run from its own folder as the first process of new process and mount namespaces.
# When it is killed, the kernel ends its pods and drops its mounts.
set -eu
kubeconfig=$1
shift

# The node can change none of the machine's kernel settings and cgroups, only its own network's.
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
for folder in /proc/sys $(findmnt --submounts --list --noheadings --output TARGET /sys); do
    mount -o remount,bind,ro "$folder"
done
# The kubelet insists on writing these, so it gets copies.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    copy=$(basename $setting)
    cat /proc/sys/$setting > "$copy"
    mount --bind "$copy" /proc/sys/$setting
done

mkdir lib log
mount --bind lib /var/lib
mount --bind log /var/log
mount -t tmpfs tmpfs /run
# The kubelet's volumes must reach containerd. These mounts have no peers outside the node.
mount --make-rshared /
echo 1 > /proc/sys/net/ipv4/ip_forward

# A rootless runc makes no cgroups where it cannot, so pods stay in those of the lab's caller.
printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' > runc
chmod +x runc
containerd --config containerd.toml > containerd.log 2>&1 &
ctr --connect-timeout 60s --namespace k8s.io images import ../pause.tar
kubelet --config kubelet.json --kubeconfig "$kubeconfig" "$@" &
wait $!
