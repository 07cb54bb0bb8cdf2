apiVersion: v1
kind: Namespace
metadata:
  name: mm
  labels:
    # The level "baseline" refuses the unconfined profiles that bubblewrap needs. No pod here is privileged.
    pod-security.kubernetes.io/enforce: privileged
