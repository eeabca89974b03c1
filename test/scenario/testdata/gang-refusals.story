node box1
node box2 --gpus 2
user1: submit --nodes 3
refused "it needs 3 nodes with 1 CPU each, and the pool has only 2"
user1: submit --nodes 2 --gpus 3
refused "the pool has only 1"
user1: shell --nodes 2
refused "a session runs on one node"
user1: reserve --gpus 1 --at 12:00 --for 1h
user1: submit --nodes 2 --reservation r1
refused "reservation r1 has only 1 node, and the job needs 2"
user1: submit --gpus 1 --time 10m --hold
user1: edit 1 --nodes 3
refused "it needs 3 nodes"
user1: edit 1 --nodes 2
user1: release 1
job 1 running on box1,box2
policy
  rules: [{leave_gpus: 2}]
user1: submit --nodes 2 --gpus 1
refused "can never start" "rule 1"
crash box2
user1: submit --nodes 2
job 2 idle reason "fewer than 2 nodes that are large enough are ready"
