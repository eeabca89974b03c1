node box
user1: reserve --gpus 4 --at 08:30 --for 1h --with user2
user1: submit --gpus 1 --reservation r1 --time 3h --linger 1h
warned "cut to the end of reservation r1"
user1: submit --gpus 1
user2: submit --gpus 1
user3: submit --gpus 1
job 1 idle expected 08:30 reason "reservation r1 (user1) begins at 08:30"
user1: submit --gpus 4 --reservation r1
at 08:30
job 1 running in r1 limit 59m30s
job 5 idle reason "has no room for it"
job 2 running in r1
job 3 running in r1
job 4 idle
at 09:30
event 09:15 "reservation r1 ends in 15m"
event 09:28 "reservation r1 ends in 2m"
event 09:29:30 "job 2.0 is back in the queue: reservation ended"
job 1 failed ended 09:30 reason "reservation ended"
job 5 failed attempts 0 reason "reservation ended"
job 2 running in none attempts 2
reservation r1 ended
user1: submit --reservation r1
refused "has already ended"
