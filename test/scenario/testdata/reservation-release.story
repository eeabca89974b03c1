node box
user1: reserve --gpus 4 --for 4h
user1: submit --gpus 2 --reservation r1 --count 3 --linger 1h
user2: submit --gpus 4 --time 1h
after 1h
user1: hold 1.1
user1: release r1
reservation r1 released end 09:00 reason "released by user1"
after 1m
job 1 failed reason "reservation ended: released by user1"
job 2 running started 09:00:30
user1: extend r1 1h
refused "was released"
