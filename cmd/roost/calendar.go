package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roost-sched/roost/cmd/roost/internal/chart"
	"github.com/roost-sched/roost/cmd/roost/internal/ical"
	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ids"
	"github.com/roost-sched/roost/internal/units"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const day = 24 * time.Hour

func newCalendarCommand(g *globals) *cobra.Command {
	var (
		days uint32
		ics  bool
	)
	cmd := &cobra.Command{
		Use:   "calendar",
		Short: "Draw who has which GPUs when",
		Long: `Draw who has which GPUs when: running jobs, reservations, earmarks and rules.

Without --days it looks up to a week ahead, and zooms in on what there is. Reservations and
earmarks count GPUs and single out none, so their rows are only an example.`,
		Example: `  roost calendar
  roost calendar --days 14
  roost calendar --ics > gpus.ics`,
		SuggestFor:        []string{"cal", "schedule", "timeline"},
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: cobra.MatchAll(noArguments, func(*cobra.Command, []string) error {
			if ics && g.json {
				return errors.New("give --ics or --json, not both")
			}
			return nil
		}),
		RunE: g.withPool(func(ctx context.Context) error {
			c, err := g.clock(ctx)
			if err != nil {
				return err
			}
			length := time.Duration(days) * day
			if ics {
				return g.exportCalendar(ctx, c, length)
			}
			return g.printCalendar(ctx, c, length)
		}),
	}
	valueFlag(cmd, &days, "days", "look `N` days ahead", between(1, 366), "1", "7", "14")
	cmd.Flags().BoolVar(&ics, "ics", false, "export reservations and maintenance as iCalendar")
	return cmd
}

// printCalendar chooses how far to look if length is 0.
func (g *globals) printCalendar(ctx context.Context, c clock, length time.Duration) error {
	const week, widthOffTerminal = 7 * day, 100
	calendar, err := g.pool.GetCalendar(ctx, &roostv1.GetCalendarRequest{Length: durationpb.New(cmp.Or(length, week))})
	if err != nil {
		return err
	}
	if g.json {
		return g.printJSON(newCalendarJSON(calendar))
	}
	now := calendar.GetNow().AsTime().In(c.now.Location())
	if length == 0 {
		length = min(chart.Zoom(calendar, now), week)
	}
	chart.Draw(g.out, calendar, now, length, cmp.Or(g.width(), widthOffTerminal))
	return nil
}

// exportCalendar takes every reservation that is not over if length is 0.
func (g *globals) exportCalendar(ctx context.Context, c clock, length time.Duration) error {
	listed, err := g.pool.ListReservations(ctx, &roostv1.ListReservationsRequest{})
	if err != nil {
		return err
	}
	var events []ical.Event
	for _, r := range listed.GetReservations() {
		if length == 0 || r.GetStart().AsTime().Before(c.now.Add(length)) {
			events = append(events, reservationEvent(r))
		}
	}
	return ical.Write(g.out, events, c.now)
}

func reservationEvent(r *roostv1.Reservation) ical.Event {
	id := ids.Reservation(r.GetId())
	what := units.Count(int(r.GetGpus()), "GPU") + simulatedMark(isSimulated(r)) + " for " +
		strings.Join(append([]string{r.GetOwner()}, r.GetWith()...), ", ")
	if r.GetMaintenance() {
		what = "maintenance of " + reservedNodes(r)
	}
	return ical.Event{
		// Neither the id nor the start ever changes, and two pools seldom share both.
		UID:         fmt.Sprintf("%s-%d@roost", id, r.GetStart().GetSeconds()),
		Start:       r.GetStart().AsTime(),
		End:         r.GetEnd().AsTime(),
		Summary:     id + ": " + what,
		Description: strings.TrimSpace(capitalize(reservedResources(r)) + ". " + r.GetReason()),
		Location:    reservedNodes(r),
		Tentative:   r.GetState() == roostv1.ReservationState_RESERVATION_STATE_AT_RISK,
	}
}

type calendarEntryJSON struct {
	Kind          string     `json:"kind"`
	ID            string     `json:"id"`
	Owner         *string    `json:"owner"`
	Node          *string    `json:"node"`
	GPUs          uint32     `json:"gpus"`
	GPUUUIDs      []string   `json:"gpu_uuids"`
	Simulated     bool       `json:"simulated"`
	Start         *time.Time `json:"start"`
	End           *time.Time `json:"end"`
	InReservation *string    `json:"in_reservation"`
	Note          *string    `json:"note"`
}

func newCalendarJSON(calendar *roostv1.GetCalendarResponse) []calendarEntryJSON {
	simulated := map[string]bool{}
	for _, m := range calendar.GetMachines() {
		simulated[m.GetName()] = chart.Simulated(m)
	}
	entries := make([]calendarEntryJSON, len(calendar.GetEntries()))
	for i, e := range calendar.GetEntries() {
		entries[i] = calendarEntryJSON{
			Kind: text.Enum(e.GetKind()), ID: e.GetId(), Owner: orNull(e.GetOwner()), Node: orNull(e.GetNode()),
			GPUs: e.GetGpus(), GPUUUIDs: orEmpty(e.GetGpuUuids()), Simulated: simulated[e.GetNode()],
			Start: jsonTime(e.GetStart()), End: jsonTime(e.GetEnd()),
			InReservation: orNull(optionalReservation(e.GetInReservation())), Note: orNull(e.GetNote()),
		}
	}
	return entries
}
