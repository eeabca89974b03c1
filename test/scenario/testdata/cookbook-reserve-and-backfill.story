node box
policy reserve-and-backfill.yaml
user1: reserve --gpus 4 --at 14:00 --for 2h
user2: submit --gpus 2 --time 7h
user2: submit --gpus 2 --time 2h --count 8
user1: shell --gpus 4 --reservation r1
at 14:00
job 2.3 failed started 10:00
job 2.4 idle
job 1 idle
job 3 running started 14:00
at 16:00
event 15:45 "reservation r1 ends in 15m"
job 3 failed reason "reservation ended"
count running 2
user1: reserve --gpus 1 --at next --for 9h
refused "at most 8h"
