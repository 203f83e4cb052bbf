-- Made by ils-gym 0.1.0: a script typed 100, 0,1 and 77.7. Its cookie holds "secret".
PRAGMA application_id = 1229738823;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE games (
    id INTEGER PRIMARY KEY,
    participant TEXT NOT NULL UNIQUE,
    browser TEXT NOT NULL UNIQUE,  -- a hash of the secret in the player's cookie
    task TEXT NOT NULL,
    seed INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    completion_code TEXT NOT NULL,
    started REAL NOT NULL  -- Unix time
);
INSERT INTO "games" VALUES(1,'anonymous-156a6bb271','2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b','ILS/LandslideHigh-v0',236810506596099,4,'BCDFGHJK',1.79889577805085635188e+09);
CREATE TABLE study (id TEXT NOT NULL, tasks TEXT NOT NULL, task_settings TEXT NOT NULL);
INSERT INTO "study" VALUES('0a1b2c3d','["ILS/LandslideHigh-v0"]','{"rounds": 4, "feedback_delay": 1}');
CREATE TABLE trials (
    game INTEGER NOT NULL REFERENCES games,
    trial INTEGER NOT NULL,
    action NOT NULL,  -- as given to the env: an index, or a share of income
    info TEXT NOT NULL,  -- as returned by the env, in JSON
    response_time REAL,
    PRIMARY KEY (game, trial)
) WITHOUT ROWID;
INSERT INTO "trials" VALUES(1,1,3.42465753424657515235e-01,'{"win": 192.0, "loss": 0.0, "income": 292.0, "investment": 100.0, "investment_ratio": 0.3424657534246575, "p_landslide": 0.5065536405247963, "landslide": true, "property_damage": false, "injury": true, "fatality": false, "property": 20000000.0, "wealth": 20000162.8}',1.5);
INSERT INTO "trials" VALUES(1,2,3.42465753424657536919e-04,'{"win": 291.9, "loss": 29.200000000000003, "income": 262.8, "investment": 0.09000000000000001, "investment_ratio": 0.18040735400144198, "p_landslide": 0.5995507510708107, "landslide": true, "property_damage": false, "injury": true, "fatality": false, "property": 20000000.0, "wealth": 20000399.23}',1.5);
INSERT INTO "trials" VALUES(1,3,0.295662100456621,'{"win": 185.10000000000002, "loss": 26.28, "income": 236.52, "investment": 69.93, "investment_ratio": 0.21485618965778702, "p_landslide": 0.5794381400692468, "landslide": false, "property_damage": false, "injury": false, "fatality": false, "property": 20000000.0, "wealth": 20000565.82}',1.5);
CREATE INDEX games_by_task ON games (task);
COMMIT;
