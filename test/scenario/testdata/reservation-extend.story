node box
user1: reserve --gpus 4 --for 1h
user2: reserve --gpus 1 --at 10:00 --for 1h
user1: submit --gpus 4 --reservation r1
at 08:50
user1: extend r1 2h
refused "reservation r2 (user2)" "at most 1h"
user1: extend r1 1h
at 10:00
event 09:45 "reservation r1 ends in 15m"
job 1 failed ended 09:59:30 attempts 1
