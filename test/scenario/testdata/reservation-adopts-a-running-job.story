# The owner's job is not evicted only to start again inside. Another user's is evicted.
node box
user1: submit --gpus 1 --count 2
user2: submit --gpus 1
user3: submit --gpus 1
user1: reserve --gpus 4 --at 10:00 --for 2h --with user2
warned "job 3.0 (user3) will be evicted"
why 1 says "From 10:00 it carries on inside reservation r1, and is stopped when that ends at 12:00"
user1: submit --gpus 2
why 4 guaranteed no
at 10:30
job 1.0 running started 08:00 in r1 attempts 1
job 1.1 running started 08:00 in r1 attempts 1
job 2 running started 08:00 in r1 attempts 1
job 3 idle
job 4 idle
event 10:00 "job 2.0 carries on inside reservation r1"
user1: extend r1 1h
at 13:00
event 12:59:30 "job 2.0 is back in the queue: reservation ended"
