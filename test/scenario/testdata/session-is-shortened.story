node box
user1: reserve --gpus 4 --at 09:00 --for 1h
user2: shell --gpus 1
job 1 running limit 59m reason "shortened to 59m"
user2: shell --gpus 1 --time 4h
job 2 idle expected 10:00
at 08:50
user3: shell --gpus 1
job 3 idle expected 10:00
at 10:00
job 3 running limit 4h
