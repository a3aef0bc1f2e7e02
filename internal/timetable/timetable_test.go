package timetable

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func zoneOf(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestSlotsAroundDaylightSaving(t *testing.T) {
	for _, c := range []struct{ zone, line, from, want string }{
		{"Europe/Berlin", "30 2 * * *", "2027-03-27T12:00:00Z", "28 03:00 CEST, 29 02:30 CEST, 30 02:30 CEST"},
		{"America/New_York", "30 2 * * *", "2027-03-13T12:00:00Z", "14 03:00 EDT, 15 02:30 EDT, 16 02:30 EDT"},
		{"Europe/Berlin", "30 2 * * *", "2027-10-30T12:00:00Z", "31 02:30 CEST, 01 02:30 CET, 02 02:30 CET"},
		{"Europe/Berlin", "30 * * * *", "2027-10-31T00:00:00Z", "31 02:30 CEST, 31 02:30 CET, 31 03:30 CET"},
		{"America/Santiago", "@Daily", "2027-09-04T12:00:00Z", "05 01:00 -03, 06 00:00 -03, 07 00:00 -03"},
		{"UTC", " 0  9 * * 6-7", "2027-01-01T00:00:00Z", "02 09:00 UTC, 03 09:00 UTC, 09 09:00 UTC"},
		{"UTC", "0 9 * * MON,7", "2027-01-01T00:00:00Z", "03 09:00 UTC, 04 09:00 UTC, 10 09:00 UTC"},
	} {
		table, err := Cron(c.line, zoneOf(t, c.zone))
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range 3 {
			at = table.Next(at)
			got = append(got, at.In(table.Zone()).Format("02 15:04 MST"))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %s, want %s", table, got, c.want)
		}
	}
}

// A restart may ask from any moment, and must be given the same slots.
func TestEachDayHasItsSlotOnceFromWhereverOneAsks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca", "Asia/Kolkata"} {
		zone := zoneOf(t, name)
		from, to := time.Date(2027, 1, 1, 0, 0, 0, -1, zone), time.Date(2028, 1, 1, 0, 0, 0, 0, zone)
		want := map[Timetable]int{Interval(73*time.Minute, zone): 7200}
		for _, hour := range []int{0, 1, 2, 3, 23} {
			daily, _ := Cron(fmt.Sprintf("%d %d * * *", random.IntN(60), hour), zone)
			want[daily] = 365
		}
		hourly, _ := Cron("@hourly", zone)
		want[hourly] = 8760
		for table, count := range want {
			var slots []time.Time
			for at := table.Next(from); at.Before(to); at = table.Next(at) {
				slots = append(slots, at)
			}
			// Half an hour of daylight saving makes two hours of 90 minutes.
			if len(slots) != count && (table != hourly || name != "Australia/Lord_Howe") {
				t.Errorf("%s has %d slots in a year, want %d", table, len(slots), count)
			}
			for at := from; at.Before(slots[len(slots)-1]); at = at.Add(time.Duration(random.Int64N(int64(6 * time.Hour)))) {
				i, exact := slices.BinarySearchFunc(slots, at, time.Time.Compare)
				if got := table.Next(at); !exact && !got.Equal(slots[i]) {
					t.Fatalf("%s after %s is %s, want %s", table, at, got, slots[i])
				}
			}
		}
	}
}

func TestLinesThatCannotBeKeptAreRefused(t *testing.T) {
	for _, line := range []string{"", "0 3 * *", "0 0 3 * * *", "61 * * * *", "0 0 30 2 *", "TZ=UTC", "CRON_TZ=UTC 0 3 * * *", "@every 1s", "@reboot"} {
		if _, err := Cron(line, time.UTC); err == nil {
			t.Errorf("%q was taken", line)
		}
	}
}
