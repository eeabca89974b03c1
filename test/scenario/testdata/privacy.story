node box
user1: submit --runs 1m
sees user1 1 yes
sees admin 1 yes
sees user2 1 no
after 1h
sees user2 1 no
