node box1
node box2
node box3 --gpus 2
user1: reserve --nodes 3 --gpus 4 --at 10:00 --for 1h
refused "it needs 3 nodes with 4 GPUs each, and the pool has only 2 in service"
user2: submit --gpus 4 --time 1h
user1: reserve --nodes 2 --gpus 4 --at 08:30 --for 1h
refused "job 1.0 (user2) holds 4 GPUs" "09:00:30"
user1: reserve --nodes 2 --gpus 4 --at 10:00 --for 1h
event 08:00 "reservation r1 has 4 GPUs on each of 2 nodes"
user1: submit --nodes 3 --reservation r1
refused "reservation r1 has only 2 nodes, and the job needs 3"
user1: submit --nodes 2 --gpus 4 --reservation r1
why 2 start 10:00 guaranteed yes
at 10:00
job 2 running started 10:00 on box1,box2 in r1
user1: extend r1 1h
why 2 says "reservation r1 ends at 12:00"
at 11:30
user1: release r1
job 2 failed ended 11:30 reason "released by user1"
user2: submit --nodes 2 --gpus 4 --time 1h
job 3 running
never "r2"
