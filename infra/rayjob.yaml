# A study as a KubeRay job: `kubectl apply -f infra/rayjob.yaml`. It expects
# - the image of infra/Dockerfile in your registry,
# - a claim `byeglasses-workspace` that holds a workspace in which `dvc repro synthesize` has run,
# - a secret `byeglasses` with MLFLOW_TRACKING_URI, BYEGLASSES_STORAGE and the storage's keys.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: byeglasses-ablations
spec:
  entrypoint: cd /workspace && byeglasses sweep experiments/ablations.yaml --address auto --autoscale
  shutdownAfterJobFinishes: true
  backoffLimit: 2  # a study carries on where it stopped
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: YOUR_REGISTRY/byeglasses
              envFrom: [secretRef: {name: byeglasses}]
              resources:
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts: [{name: workspace, mountPath: /workspace}]
          volumes:
            - name: workspace
              persistentVolumeClaim: {claimName: byeglasses-workspace}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_REGISTRY/byeglasses
                envFrom: [secretRef: {name: byeglasses}]
                resources:
                  limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
