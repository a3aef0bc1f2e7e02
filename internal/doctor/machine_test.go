package doctor

import (
	"syscall"
	"testing"
)

func TestRoom(t *testing.T) {
	for fs, want := range map[syscall.Statfs_t]Status{
		{Bsize: 4096, Bavail: 1 << 20, Files: 1 << 20, Ffree: 1 << 19}: Pass,
		{Bsize: 4096, Bavail: 1 << 20}:                                 Pass,
		{Bsize: 4096, Bavail: 1 << 10, Bfree: 1 << 20}:                 Fail,
		{Bsize: 4096, Bavail: 1 << 20, Files: 1 << 20, Ffree: 5}:       Fail,
	} {
		var e Exam
		if e.judgeRoom("state", "/state", fs); e.findings[0].Status != want {
			t.Errorf("%+v, want %s", e.findings[0], want)
		}
	}
}
