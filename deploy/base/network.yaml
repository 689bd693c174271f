apiVersion: v1
kind: Service
metadata:
  name: airsift-scheduler
spec:
  selector:
    app.kubernetes.io/name: airsift
    batch.kubernetes.io/job-completion-index: "1"
  ports:
    - {name: dask, port: 8786}
---
# Dask runs any code that it is sent, so only the job's own pods may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: airsift
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: airsift}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: airsift}
