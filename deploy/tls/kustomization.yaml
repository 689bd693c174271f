# Every pod presents the certificate in the Secret airsift-tls, and accepts no other.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: job.yaml
