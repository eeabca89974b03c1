# user1's use overtakes user2's at about 10:00, but nothing starts or ends until 15:00.
node box
user2: submit --gpus 3 --runs 1h
at 09:00
user1: submit --gpus 3 --time 8h
user3: submit --time 8h --runs 6h
user1: submit --gpus 4 --time 1h
user2: submit --gpus 1 --time 12h
at 14:00
why 5 says "job 4.0 (user1) has an earmark" omits "about to start"
at 15:00
job 5 running started 15:00
