# Training on several GPU nodes, on KubeRay 1.6 or later. The head reads the data and writes the model on the claim
# sketchshape-training; the workers need only the checkpoints' bucket. To continue a run, add --resume.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sketchshape-train
spec:
  entrypoint: >-
    sketchshape train /data/model --preset paper --sketches /data/sketches --shapes /data/meshes
    --address auto --workers 4 --checkpoints s3://sketchshape-training/paper
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token, secretName: sketchshape-ray}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: {fsGroup: 10001}
          containers:
            - name: ray
              image: sketchshape:cpu
              envFrom: &bucket [{secretRef: {name: sketchshape-checkpoints}}]
              volumeMounts: [{name: data, mountPath: /data}]
              resources: {requests: {cpu: 8, memory: 32Gi}, limits: {cpu: 8, memory: 32Gi}}
          volumes: [{name: data, persistentVolumeClaim: {claimName: sketchshape-training}}]
    workerGroupSpecs:
      - groupName: train
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: ray
                image: sketchshape:gpu
                envFrom: *bucket
                resources: {requests: {cpu: 4, memory: 32Gi}, limits: {cpu: 4, memory: 32Gi, nvidia.com/gpu: 1}}
