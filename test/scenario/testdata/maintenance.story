node box
user1: reserve --gpus 1 --at 12:00 --for 1h
user2: submit --cpus 1
user3: submit --gpus 1 --time 2h
admin: reserve --maintenance --at 09:30 --for 4h
refused "job 2.0 (user3)"
admin: reserve --maintenance --at 11:00 --for 4h
warned "job 1.0 (user2) will be evicted" "displaces reservation r1"
event 08:00 "maintenance r2 closes box from 11:00 until 15:00"
reservation r1 at-risk reason "maintenance r2 closes node box"
user1: submit --gpus 1 --reservation r1
job 3 idle reason "maintenance r2"
at 12:30
count running 0
job 1 idle expected 15:00 reason "maintenance r2 closes the node until 15:00"
