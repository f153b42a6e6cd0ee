import csv
import io
import re

import numpy as np
import pytest

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.motive_csv import read_take

TAKE = """\
Format Version,1.25,Take Name,"a, b",Export Frame Rate,360.000000,Length Units,Millimeters

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body Marker,Rigid Body Marker,Rigid Body Marker,\
Marker,Marker,Marker,Marker,Marker,Marker
,Name,Spot,Spot,Spot,Spot:M1,Spot:M1,Spot:M1,Spot:M1,Spot:M1,Spot:M1,\
Unlabeled 7,Unlabeled 7,Unlabeled 7
,ID,1,1,1,1,1,1,1:2,1:2,1:2,3,3,3
,Parent,,,,,,,,,,,,
,,Position,Position,Position,Position,Position,Position,Position,Position,Position,\
Position,Position,Position
Frame,Time (Seconds),X,Y,Z,X,Y,Z,X,Y,Z,X,Y,Z
0,0.000,9,9,9,8,8,8,1.5,2,3,1234.5,-5,6
1,0.003,9,9,9,8,8,8,,,,1235.5,-5,6
3,0.008,9,9,9,8,8,8,,,,,,
"""


def resaved(cell=str, **dialect):
    text = io.StringIO()
    rows = [[*map(cell, row), *[''] * (14 - len(row))] for row in csv.reader(TAKE.splitlines())]
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


FORMS = {
    'as exported': TAKE.encode(),
    'padded, with a byte order mark': resaved().encode('utf-8-sig'),
    'decimal commas': resaved(lambda cell: cell.replace('.', ','), delimiter=';').encode(),
    'all quoted': resaved(quoting=csv.QUOTE_ALL).encode(),
    'grouped digits': resaved(lambda cell: re.sub(r'^1(23\d\.)', r'1,\1', cell)).encode(),
    'unicode text': resaved(delimiter='\t').encode('utf-16'),
    'title and blank rows': f'Séance\n\n{TAKE}\n,,,\n'.encode('cp1252'),
    'trailing cells dropped': re.sub(',+\n', '\n', TAKE).encode(),
    'upper case': TAKE.upper().encode(),
}


@pytest.mark.parametrize('form', FORMS)
def test_a_take_reads_the_same_however_it_was_saved(tmp_path, form):
    (path := tmp_path / 'take.csv').write_bytes(FORMS[form])
    take = read_take(path)
    frames, times_s, markers, ids = zip(*take.exposures, strict=True)
    assert [name.lower() for name in take.names] == ['spot:m1', 'unlabeled 7']
    assert take.on_body.tolist() == [True, False]
    assert frames == (0, 1, 3)
    assert times_s == pytest.approx([0, 1 / 360, 3 / 360])
    assert [row.tolist() for row in ids] == [[0, 1], [1], []]
    np.testing.assert_allclose(markers[0], [[0.0015, 0.002, 0.003], [1.2345, -0.005, 0.006]])


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('Millimeters', 'Feet', 'Length Units'),
        ('Frame,Time', 'frame,0', "'Frame,Time'"),
        ('1235.5,-5,6', '1235.5,-5', 'line 10: an empty cell'),
        ('1235.5', '1.235.500', "line 10: '1.235.500'"),
        ('1235.5', 'inf', "line 10: 'inf'"),
        ('1235.5', '1235,5', 'line 10: there are more cells'),
        ('3,0.008', '1,0.008', 'line 11: frame 1 is out of order'),
        ('3,0.008', '3,-1', 'neither rise nor match'),
        ('X,Y,Z\n', 'X,Z,Y\n', 'follow each other'),
        (TAKE[TAKE.index('0,0.000') :], '', 'no frames'),
        (TAKE, '', "'Frame,Time'"),
    ],
)
def test_a_damaged_take_is_refused_with_the_cause(tmp_path, old, new, message):
    (path := tmp_path / 'take.csv').write_text(TAKE.replace(old, new))
    with pytest.raises(ModesuiteError, match=message):
        read_take(path)


@pytest.mark.parametrize(
    ('folder', 'frames', 'rate_hz', 'free', 'on_body', 'first'),
    [
        ('hmv-s16', 250, 120, 6, 3, [-0.724127, 0.716956, 2.824065]),
        ('motive-file-converter', 1353, 360, 18, 0, [2.659741943, -0.830793884, -2.86219165]),
        ('gliderstudio', 354, 120, 0, 5, []),
        ('parse_optitrack_csv', 499, 120, 0, 4, [3.833445, 0.032409, -2.237666]),
    ],
)
def test_real_exports(shared_data, folder, frames, rate_hz, free, on_body, first):
    take = read_take(next((shared_data / 'motive_csv' / folder).glob('*.csv')))
    assert len(take.exposures) == frames
    assert take.exposures[-1].time_s == pytest.approx((frames - 1) / rate_hz)
    assert ((~take.on_body).sum(), take.on_body.sum()) == (free, on_body)
    assert take.exposures[0].markers[:1].ravel() == pytest.approx(first)


LEGACY_TAKE = """\
comment,"frame, time stamp, rigid body count"
righthanded
info,version,1.1
info,rigidbodycount,1
rigidbody,"Spot",1,3,0,0,0,1,0,0,0,1,0
frame,0,0.00,1,1,9,9,9,0,0,0,1,0,0,0,2,0.1,0.2,0.3,7,Marker-7,1.5,2,3,8,Marker-8
rigidbody,0,0.00,"Spot",1,0,3,9,9,9,1
frame,1,0.01,0,2,1.#QNAN,1.#QNAN,1.#QNAN,7,Marker-7,1.6,2,3,8,Marker-8
frame,3,0.03,0,0
"""


@pytest.mark.parametrize('text', [LEGACY_TAKE, LEGACY_TAKE.replace(',', ';').replace('.', ',')])
def test_format_1_1_is_read(tmp_path, text):
    (path := tmp_path / 'take.csv').write_text(text)
    take = read_take(path)
    frames, times_s, markers, ids = zip(*take.exposures, strict=True)
    assert (take.names, frames, times_s) == (['Marker-7', 'Marker-8'], (0, 1, 3), (0, 0.01, 0.03))
    assert [row.tolist() for row in ids] == [[0, 1], [1], []]
    assert [row.tolist() for row in markers] == [[[0.1, 0.2, 0.3], [1.5, 2, 3]], [[1.6, 2, 3]], []]


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('righthanded', 'lefthanded', 'line 2: the axes are left-handed'),
        ('1.6,2,3,8,Marker-8', '1.6,2', 'line 8: the row does not hold its 2 markers'),
        ('frame,1,', 'fram,1,', "line 8: 'fram' is not a row type"),
        ('frame,3,', 'frame,1,', 'line 9: frame 1 at 0.03 s is out of order'),
        ('0.03,0,0', '0.03,-1,0', 'line 9: cell 4 is -1'),
    ],
)
def test_a_damaged_take_of_format_1_1_is_refused(tmp_path, old, new, message):
    (path := tmp_path / 'take.csv').write_text(LEGACY_TAKE.replace(old, new))
    with pytest.raises(ModesuiteError, match=message):
        read_take(path)
