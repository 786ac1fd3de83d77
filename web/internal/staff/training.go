package staff

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"peerlens/exports"
	"peerlens/exports/training"
	"peerlens/internal/core/httpapi"
	"peerlens/internal/core/problem"
	"peerlens/query"
	"peerlens/web/internal/page"
)

// TrainingPath lists the training sets.
const TrainingPath = "/staff/training-sets"

type trainingSets struct {
	sets []training.Set
	// name, first, last, fields and days fill the form. Unlike the API's to, last is included.
	name, first, last, fields, days string
	// latest is the last day that a set can have.
	latest  string
	refused *problem.Error
}

func ShowTrainingSets(r *page.Request) error { return trainingAnswer(r, nil) }

func trainingAnswer(r *page.Request, refused *problem.Error) error {
	usual, err := query.Training{}.Dated(r.Now)
	if err != nil {
		return err
	}
	p := trainingSets{first: usual.From, last: daysAfter(usual.To, -1), days: strconv.Itoa(training.UsualDays), refused: refused}
	if p.latest = p.last; r.Request().PostForm.Has("last") {
		p.name, p.first, p.last, p.fields, p.days = r.FormValue("name"), r.FormValue("first"), r.FormValue("last"), r.FormValue("fields"), r.FormValue("days")
	}
	if p.sets, err = r.Training.List(r.Ctx, r.Principal); err != nil {
		return err
	}
	return r.Page(page.StatusOf(refused), "Training sets", trainingPage(r, p))
}

// daysAfter moves a date. Any other text stays as it is, for the service to refuse.
func daysAfter(text string, days int) string {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return text
	}
	return date.AddDate(0, 0, days).Format(time.DateOnly)
}

func CreateTrainingSet(r *page.Request) error {
	days, err := strconv.Atoi(cmp.Or(r.FormValue("days"), strconv.Itoa(training.UsualDays)))
	if err != nil || days < 1 || days > training.MaxDays {
		return trainingAnswer(r, problem.Invalid("A set can be kept for 1 to %d days.", training.MaxDays))
	}
	n := training.NewSet{
		Name: strings.TrimSpace(r.FormValue("name")), ExpiresInDays: &days,
		Training: query.Training{From: r.FormValue("first"), To: daysAfter(r.FormValue("last"), 1)},
	}
	for name := range strings.FieldsFuncSeq(r.FormValue("fields"), func(c rune) bool { return c == ',' || c == '\n' }) {
		if name = strings.TrimSpace(name); name != "" {
			n.Fields = append(n.Fields, name)
		}
	}
	_, err = r.Training.Create(r.Ctx, r.Principal, n)
	if refused := page.Correctable(err); refused != nil {
		return trainingAnswer(r, refused)
	} else if err != nil {
		return err
	}
	return r.Done(TrainingPath, "The set is ready to download.")
}

func DownloadTrainingSet(r *page.Request) error {
	err := r.Training.Download(r.Ctx, r.Principal, r.Param("set"), func(name string) io.Writer {
		return httpapi.Download(r, name, exports.Parquet.ContentType())
	})
	if refused := page.Correctable(err); refused != nil && !r.Response().Committed {
		return trainingAnswer(r, refused)
	}
	return err
}

func DeleteTrainingSet(r *page.Request) error {
	if err := r.Training.Delete(r.Ctx, r.Principal, r.Param("set")); err != nil {
		return err
	}
	return r.Done(TrainingPath, "The set is deleted. Delete your copies of it too.")
}
