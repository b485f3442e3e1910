# TLS ends here, in any implementation of the Gateway API 1.2 or later. Replace the class and the two host names, and
# put a certificate for both in the Secret sketchshape-tls.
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
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: sketchshape
spec:
  gatewayClassName: example
  listeners:
    - name: grpc
      hostname: shapes.example.com
      port: 443
      protocol: HTTPS
      tls: &tls {mode: Terminate, certificateRefs: [{name: sketchshape-tls}]}
    - {name: page, hostname: draw.example.com, port: 443, protocol: HTTPS, tls: *tls}
---
# A GRPCRoute has no field for time-outs. If your implementation has one by default, raise it to an hour for this route.
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  name: sketchshape
spec:
  parentRefs: [{name: sketchshape, sectionName: grpc}]
  rules:
    - backendRefs: [{name: sketchshape-gateway, port: 50051}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: sketchshape-page
spec:
  parentRefs: [{name: sketchshape, sectionName: page}]
  rules:
    - backendRefs: [{name: sketchshape-gateway, port: 8080}]
      timeouts: {request: 1h}
