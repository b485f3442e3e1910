# TLS ends here. Replace the two host names, and put a certificate for both in the Secret sketchshape-tls.
apiVersion: v1
kind: Service
metadata:
  name: sketchshape-gateway
spec:
  # During an upgrade this covers the ready gateways of both Ray clusters.
  selector: {sketchshape/gateway: "true"}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: page, port: 8080, targetPort: page}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: sketchshape
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: GRPC
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
spec:
  ingressClassName: nginx
  tls: [{hosts: [shapes.example.com], secretName: sketchshape-tls}]
  rules:
    - host: shapes.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: sketchshape-gateway, port: {name: grpc}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: sketchshape-page
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 257m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
spec:
  ingressClassName: nginx
  tls: [{hosts: [draw.example.com], secretName: sketchshape-tls}]
  rules:
    - host: draw.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: sketchshape-gateway, port: {name: page}}}}
