apiVersion: batch/v1
kind: Job
metadata:
  name: airsift
spec:
  template:
    spec:
      containers:
        - name: airsift
          env:
            - {name: PROTOCOL, value: tls}
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /etc/airsift/tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, value: /etc/airsift/tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, value: /etc/airsift/tls/tls.key}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT, value: /etc/airsift/tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY, value: /etc/airsift/tls/tls.key}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT, value: /etc/airsift/tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY, value: /etc/airsift/tls/tls.key}
          volumeMounts:
            - {name: tls, mountPath: /etc/airsift/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: airsift-tls, defaultMode: 0440}
