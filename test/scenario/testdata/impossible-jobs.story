user1: submit
refused "the pool has no nodes"
node box
node big --gpus 1 --cpus 64
user1: submit --gpus 5
refused "no node has 5 GPUs: the largest has 4 GPUs"
user1: submit --gpus 4 --cpus 64
refused "no node has 4 GPUs and 64 CPUs together"
user1: submit --memory 200G
refused "the largest has 128 GiB"
policy
  windows: {day: {hours: 09:00-21:00}}
  rules: [{name: nights, during: day, deny: true}, {name: cap, max_time: 20h}]
user1: submit --time 13h
refused "rule nights" "leaves no gap for a job of 13h"
user1: submit
refused "rule cap" "--time"
