# Edit this file and job.toml, then: kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]

# Encrypts and authenticates Dask's connections. It needs the Secret airsift-tls.
# components: [tls]

images:
  - name: airsift
    newName: registry.example.org/airsift
    newTag: 0.5.0

configMapGenerator:
  - name: airsift-job
    files: [job.toml]

patches:
  # Both numbers are the workers plus two: the driver and the scheduler.
  - patch: |
      apiVersion: batch/v1
      kind: Job
      metadata: {name: airsift}
      spec: {parallelism: 10, completions: 10}
