node box
policy
  reservations: {horizon: 2d}
user1: reserve --gpus 4 --every "0 9 * * *" --for 2h
reservation r2 upcoming start "Tue 09:00"
reservation r3 absent
admin: reserve --gpus 1 --at "thu 10:00" --for 1h
at wed 09:00
event "Mon 09:00" "reservation r4 has 4 GPUs"
event "Tue 09:00" "reservation r1 does not recur at Thu 2027-01-07 09:00"
reservation r5 upcoming start "Fri 09:00"
user1: release r4
reservation r5 upcoming
user1: release r1 --series
after 3d
reservation r5 released
reservation r6 absent
user1: reserve --gpus 1 --every "0 * * * *" --for 2h
refused "would still be on when the next begins"
