package config

import (
	"fmt"
	"path"

	"sezwho/internal/model"
)

func (d *decoder) places(v value) (places []model.Place) {
	for _, item := range items(v) {
		text, ok := d.scalar(item, "a folder such as /data/runs or box:runs")
		if !ok {
			continue
		}
		place, err := model.ParsePlace(text)
		if err != nil {
			d.reject(item, err.Error())
		} else if place.Host == "" && !path.IsAbs(place.Dir) {
			d.reject(item, fmt.Sprintf("%q is neither a full path nor HOST:DIR: write one such as /data/runs or box:runs", text))
		}
		places = append(places, place)
	}
	return places
}
