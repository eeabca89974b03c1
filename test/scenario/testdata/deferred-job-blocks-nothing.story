node box
user1: submit --gpus 4 --time 1h --at 12:00
why 1 start 12:00 guaranteed no says "deferred until 12:00"
user2: submit --gpus 4 --time 5h
job 2 running
at 13:00
job 1 running started 13:00
