-- A study in format 2, with one scripted trial. Later versions must still open it.
PRAGMA application_id = 1229738823;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE games (
    id INTEGER PRIMARY KEY,
    participant TEXT NOT NULL UNIQUE,
    browser TEXT UNIQUE,  -- a hash of the secret in the player's cookie, until it is handed over
    arm TEXT NOT NULL,
    seed INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    completion_code TEXT NOT NULL,
    started REAL NOT NULL,
    active REAL NOT NULL,  -- when the player last did anything
    played INTEGER NOT NULL DEFAULT 0,
    in_doubt INTEGER NOT NULL DEFAULT 0,  -- somebody else's link was opened in that browser
    consent TEXT REFERENCES texts,  -- format 1 did not record the texts
    instructions TEXT REFERENCES texts,
    link TEXT NOT NULL DEFAULT '{}',  -- kept parameters, in JSON
    answers TEXT NOT NULL DEFAULT '{}'  -- in JSON, with null for a question that was skipped
);
INSERT INTO "games" VALUES(1,'scripted-1','a-hash','only',950463696325935,1,'BCDFGHJK',1.79889585818576884274e+09,1.79889585821347355843e+09,1,0,'QRNPBRZK','ZBQJTPFR','{"study_id": "s"}','{"age": 30, "home": "plain"}');
CREATE TABLE study (
    id TEXT NOT NULL,
    design TEXT NOT NULL,  -- Design.record(), in JSON
    wording TEXT NOT NULL,  -- the lab's consent form, instructions and code, in JSON
    replace_after_minutes REAL
);
INSERT INTO "study" VALUES('cda9532a','{"arm": {"only": {"task": "ILS/IowaGambling-v0", "condition": "ILS/IowaGambling-v0", "settings": {"trials": 1}, "graphs": true, "pictures": {}}}, "before": {"age": {"name": "age", "type": "number", "text": "Your <i>age</i>?", "optional": false, "min": 18, "max": 2000, "options": [], "labels": []}, "home": {"name": "home", "type": "choice", "text": "Where?", "optional": false, "min": null, "max": null, "options": ["<hills>", "plain"], "labels": []}}, "after": {"worry": {"name": "worry", "type": "scale", "text": "Worried?", "optional": false, "min": null, "max": null, "options": ["1", "2", "3", "4", "5"], "labels": []}, "remarks": {"name": "remarks", "type": "text", "text": "Remarks?", "optional": true, "min": null, "max": null, "options": [], "labels": []}}}','{"consent": "Approved form.", "completion code": "BCDFGHJK"}',NULL);
CREATE TABLE texts (version TEXT PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO "texts" VALUES('QRNPBRZK','Approved form.');
INSERT INTO "texts" VALUES('ZBQJTPFR','You will draw 1 cards, one at a time, from four decks. A card wins you points, and some cards also lose you points.

The decks are not alike, and you may switch between them whenever you like. Try to make your total as large as you can.');
CREATE TABLE trials (
    game INTEGER NOT NULL REFERENCES games,
    trial INTEGER NOT NULL,
    action NOT NULL,  -- as given to the env: an index, or a share of income
    info TEXT NOT NULL,  -- as returned by the env, in JSON
    response_time REAL,
    early INTEGER,
    input TEXT,  -- the page's name for the key press or click, which it may send many times
    columns TEXT NOT NULL DEFAULT '{}',  -- Game.columns(), in JSON
    PRIMARY KEY (game, trial)
) WITHOUT ROWID
;
INSERT INTO "trials" VALUES(1,1,0,'{"win": 100.0, "loss": 0.0}',0.05,1,'x','{}');
COMMIT;
