# It has no rights in the cluster. Bind a cloud role to it to do without the Secret airsift-store.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: airsift
automountServiceAccountToken: false
