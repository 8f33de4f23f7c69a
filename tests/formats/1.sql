PRAGMA application_id = 1801942882;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'kg','format_1','2027-01-02 11:17:05.229554+00:00');
CREATE TABLE chain (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,  -- JSON: the record's primary key
    digest TEXT NOT NULL,  -- of the record's rows
    written_at TEXT NOT NULL,
    hash TEXT NOT NULL,  -- of this link and the hash before it
    UNIQUE (kind, key)
);
INSERT INTO "chain" VALUES(1,'experiment','["tiny"]','6962583181c671b96b64429f5daefe3c2b313903719b01c09c44c6c41fa53088','2027-01-02T11:17:06Z','631a34c96772aa2f3c0f0ba7b03a2c2d2d496fd6c1e1a7a144be4e3266999027');
INSERT INTO "chain" VALUES(2,'run','[1]','f4c2aa51ef0a5c64577a22294b8e53ead4e3d68e3369be469180208474ba2992','2027-01-02T11:17:08Z','3d54490925583fa4ad43e64c90e89e68f6f023f746d0e8a29f8b18ec493488b7');
INSERT INTO "chain" VALUES(3,'run','[2]','ec2a75fca8a6efff01c0058b6070255915af690e69d5c83b75977db20e094d74','2027-01-02T11:17:08Z','22030bbd510ea0308d115bd2b5570d24edf1674400d38669ff224af0120ab330');
INSERT INTO "chain" VALUES(4,'run','[3]','b8d8ed4e06bed1bd1586d12593c6300d11dc8f925e4d630ec54d2267396a1a7f','2027-01-02T11:17:08Z','c24f7be3f6e0461e31270450da95b81ef3d9a179c051360879fc8ab99c0d3f73');
INSERT INTO "chain" VALUES(5,'tripwire','["tiny","air","core",""]','63ff04757465452f46a2fe16e2a64e6a6d7461b6073325dca8ff556e92ec4825','2027-01-02T11:17:08Z','3cccc0c3293019746ed746f61e57a76d7d49f80056e92a632680ce75dcb692fc');
INSERT INTO "chain" VALUES(6,'run','[4]','76cbc4be5a9aa850702365b61df36d4faf8d4e512fdf61b58f9df12fc180ef63','2027-01-02T11:17:08Z','96b77d002f13049a6ca3c368e1809f531001deab552a8fce386fadb09a47ee54');
INSERT INTO "chain" VALUES(7,'run','[5]','4203af13b777338fde3d79f73ef6bc5e51ccd7113c71537c5257a702ed710d74','2027-01-02T11:17:08Z','17d8f00f794e6d6ced0fd322880c24a3c79e4170c958e541211859eb568a2319');
INSERT INTO "chain" VALUES(8,'run','[6]','708101f0781b18e9d51272de9621fdceea5380c1c440370aff4b2edd954f3ca3','2027-01-02T11:17:08Z','4afa7fb509a20dcdf81907ce3c0029cf316dd158706135635d299b14791f0926');
INSERT INTO "chain" VALUES(9,'verdict','["tiny","H1"]','b877af18bcca3d0ebbefde3858b3f94488ed37a6aa01a47be26c75919e7685b3','2027-01-02T11:17:08Z','c579bb81777096ffafcf6bab5344b45be3f58d88bef04d4b82aa9f552b3e4a0a');
CREATE TABLE claims (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    confidence REAL NOT NULL,
    status TEXT NOT NULL,
    split TEXT NOT NULL,
    sources TEXT NOT NULL,
    sides TEXT NOT NULL,
    attributes TEXT NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
INSERT INTO "claims" VALUES(1,0,1.0,'established','','[]','[]','{}');
CREATE TABLE edges (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    claim INTEGER NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
INSERT INTO "edges" VALUES(1,0,0,0,15,0);
INSERT INTO "edges" VALUES(1,1,0,1,11,0);
INSERT INTO "edges" VALUES(1,2,0,2,9,0);
INSERT INTO "edges" VALUES(1,3,1,0,13,0);
INSERT INTO "edges" VALUES(1,4,1,1,23,0);
INSERT INTO "edges" VALUES(1,5,1,2,15,0);
INSERT INTO "edges" VALUES(1,6,2,0,23,0);
INSERT INTO "edges" VALUES(1,7,2,1,8,0);
INSERT INTO "edges" VALUES(1,8,2,2,11,0);
INSERT INTO "edges" VALUES(1,9,3,0,13,0);
INSERT INTO "edges" VALUES(1,10,3,1,19,0);
INSERT INTO "edges" VALUES(1,11,3,2,13,0);
INSERT INTO "edges" VALUES(1,12,4,0,9,0);
INSERT INTO "edges" VALUES(1,13,4,1,10,0);
INSERT INTO "edges" VALUES(1,14,4,2,21,0);
INSERT INTO "edges" VALUES(1,15,5,0,7,0);
INSERT INTO "edges" VALUES(1,16,5,1,8,0);
INSERT INTO "edges" VALUES(1,17,5,2,16,0);
INSERT INTO "edges" VALUES(1,18,6,0,5,0);
INSERT INTO "edges" VALUES(1,19,6,1,23,0);
INSERT INTO "edges" VALUES(1,20,6,2,2,0);
INSERT INTO "edges" VALUES(1,21,7,0,15,0);
INSERT INTO "edges" VALUES(1,22,7,1,6,0);
INSERT INTO "edges" VALUES(1,23,7,2,2,0);
INSERT INTO "edges" VALUES(1,24,8,0,15,0);
INSERT INTO "edges" VALUES(1,25,8,1,5,0);
INSERT INTO "edges" VALUES(1,26,8,2,6,0);
INSERT INTO "edges" VALUES(1,27,9,0,4,0);
INSERT INTO "edges" VALUES(1,28,9,1,18,0);
INSERT INTO "edges" VALUES(1,29,9,2,6,0);
INSERT INTO "edges" VALUES(1,30,10,0,11,0);
INSERT INTO "edges" VALUES(1,31,10,1,4,0);
INSERT INTO "edges" VALUES(1,32,10,2,19,0);
INSERT INTO "edges" VALUES(1,33,11,0,15,0);
INSERT INTO "edges" VALUES(1,34,11,1,13,0);
INSERT INTO "edges" VALUES(1,35,11,2,0,0);
INSERT INTO "edges" VALUES(1,36,12,0,22,0);
INSERT INTO "edges" VALUES(1,37,12,1,17,0);
INSERT INTO "edges" VALUES(1,38,12,2,4,0);
INSERT INTO "edges" VALUES(1,39,13,0,15,0);
INSERT INTO "edges" VALUES(1,40,13,1,21,0);
INSERT INTO "edges" VALUES(1,41,13,2,23,0);
INSERT INTO "edges" VALUES(1,42,14,0,5,0);
INSERT INTO "edges" VALUES(1,43,14,1,23,0);
INSERT INTO "edges" VALUES(1,44,14,2,11,0);
INSERT INTO "edges" VALUES(1,45,15,0,12,0);
INSERT INTO "edges" VALUES(1,46,15,1,21,0);
INSERT INTO "edges" VALUES(1,47,15,2,18,0);
INSERT INTO "edges" VALUES(1,48,16,0,15,0);
INSERT INTO "edges" VALUES(1,49,16,1,11,0);
INSERT INTO "edges" VALUES(1,50,16,2,0,0);
INSERT INTO "edges" VALUES(1,51,17,0,3,0);
INSERT INTO "edges" VALUES(1,52,17,1,15,0);
INSERT INTO "edges" VALUES(1,53,17,2,11,0);
INSERT INTO "edges" VALUES(1,54,18,0,12,0);
INSERT INTO "edges" VALUES(1,55,18,1,15,0);
INSERT INTO "edges" VALUES(1,56,18,2,22,0);
INSERT INTO "edges" VALUES(1,57,19,0,18,0);
INSERT INTO "edges" VALUES(1,58,19,1,21,0);
INSERT INTO "edges" VALUES(1,59,19,2,17,0);
INSERT INTO "edges" VALUES(1,60,20,0,5,0);
INSERT INTO "edges" VALUES(1,61,20,1,13,0);
INSERT INTO "edges" VALUES(1,62,20,2,8,0);
INSERT INTO "edges" VALUES(1,63,21,0,14,0);
INSERT INTO "edges" VALUES(1,64,21,1,20,0);
INSERT INTO "edges" VALUES(1,65,21,2,9,0);
INSERT INTO "edges" VALUES(1,66,22,0,3,0);
INSERT INTO "edges" VALUES(1,67,22,1,21,0);
INSERT INTO "edges" VALUES(1,68,22,2,21,0);
INSERT INTO "edges" VALUES(1,69,23,0,13,0);
INSERT INTO "edges" VALUES(1,70,23,1,1,0);
INSERT INTO "edges" VALUES(1,71,23,2,20,0);
CREATE TABLE experiments (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,  -- of the spec, the snapshot and the questions
    pilot INTEGER NOT NULL DEFAULT 0,  -- scored on the dev split, with no verdicts
    varied TEXT NOT NULL DEFAULT '{}',  -- JSON: what `kg exp pilot --set` changed
    look INTEGER NOT NULL DEFAULT 1,  -- 2 and up when it supersedes experiments that have results
    written TEXT NOT NULL,  -- JSON: the spec as its author wrote it
    spec TEXT NOT NULL,  -- JSON: with every default filled in and models pinned
    snapshot TEXT NOT NULL REFERENCES snapshots (hash),
    question_set TEXT NOT NULL REFERENCES question_sets,
    registered_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
INSERT INTO "experiments" VALUES('tiny','85eed50914ab737e5d4d8476a8b1bfc053945d13c282434959de53f5211651e9',0,'{}',1,'{"id": "tiny", "graph": "sample", "backbone": {"model": "fresh-tiny", "precision": "fp32"}, "task": {"kind": "two-hop", "train_items": 6, "eval_items": 2}, "train": {"steps": 2, "batch_size": 4}, "arms": {"core": {"mechanism": "core", "warmup_steps": 3, "warmup_batch_size": 4}, "core-rewired": {"like": "core", "control": "rewired"}}, "hypotheses": {"H1": {"claim": "Structure matters", "arm": "core", "versus": "core-rewired"}}}','{"id":"tiny","title":"","supersedes":"","seeds":[0,1,2],"graph":"sample","backbone":{"model":"fresh-tiny","revision":"built-in","precision":"fp32"},"features":{"model":"hashed","revision":"main"},"task":{"kind":"two-hop","seed":0,"retrieved_nodes":32,"train_items":6,"eval_items":2,"answerable_only":true,"source_kinds":[],"source_half":"","longest_name":40,"hops":2,"unseen":"sources"},"train":{"steps":2,"batch_size":4,"learning_rate":0.001,"unfrozen_rate":0.1,"schedule":"constant","weight_decay":0.01,"clip":1.0},"arms":{"core":{"mechanism":"core","control":"none","channel":"","layers":[2],"positions":"answer","gate":"learned","gate_ramp":0,"unfreeze":[],"whole_model":false,"model":"","revision":"main","text":null,"source":"","packs":true,"probes":["off","alone"],"train":{"steps":2,"batch_size":4,"learning_rate":0.001,"unfrozen_rate":0.1,"schedule":"constant","weight_decay":0.01,"clip":1.0},"options":{"hops":2,"warmup_steps":3,"warmup_batch_size":4}},"core-rewired":{"mechanism":"core","control":"rewired","channel":"","layers":[2],"positions":"answer","gate":"learned","gate_ramp":0,"unfreeze":[],"whole_model":false,"model":"","revision":"main","text":null,"source":"","packs":true,"probes":["off","alone"],"train":{"steps":2,"batch_size":4,"learning_rate":0.001,"unfrozen_rate":0.1,"schedule":"constant","weight_decay":0.01,"clip":1.0},"options":{"hops":2,"warmup_steps":3,"warmup_batch_size":4}}},"hypotheses":{"H1":{"claim":"Structure matters","arm":"core","versus":"core-rewired","test":"greater","metric":"accuracy","margin":0.05,"bound":null,"primary":true}}}','9a065822e66d06764406cbee857526ed0dc001c6fc369ede08661b6fa95d27a3','e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','2027-01-02T11:17:06Z');
CREATE TABLE graphs (
    name TEXT PRIMARY KEY,
    snapshot INTEGER NOT NULL REFERENCES snapshots
);
INSERT INTO "graphs" VALUES('sample',1);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL REFERENCES experiments,
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'failed', 'cancelled')),
    priority INTEGER NOT NULL DEFAULT 0,  -- higher goes first
    attempts INTEGER NOT NULL DEFAULT 0,  -- without those that a stop, a pause or a full disk ended
    stalls INTEGER NOT NULL DEFAULT 0,  -- attempts since the last checkpoint or result, with the one that made it
    claim INTEGER NOT NULL DEFAULT 0,  -- the live attempt's id: what any other reports is dropped
    not_before REAL NOT NULL DEFAULT 0,  -- Unix time, for a job that waits for disk space or GPU memory
    error TEXT,  -- the cause on one line, then any traceback
    activity TEXT,
    packs TEXT NOT NULL DEFAULT '[]',  -- JSON: those at work, one for each device
    fraction REAL NOT NULL DEFAULT 0,
    seconds_left REAL,
    submitted_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    started_at TEXT,
    finished_at TEXT
);
INSERT INTO "jobs" VALUES(1,'tiny','done',0,1,1,1,0.0,NULL,NULL,'[]',1.0,NULL,'2027-01-02T11:17:06Z','2027-01-02T11:17:06Z','2027-01-02T11:17:08Z');
CREATE TABLE metric_blocks (
    run INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    last_step INTEGER NOT NULL,
    packed BLOB NOT NULL,  -- little-endian doubles
    PRIMARY KEY (run, name, last_step)
);
CREATE TABLE metrics (
    run INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    step INTEGER NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, name, step)
) WITHOUT ROWID;
INSERT INTO "metrics" VALUES(1,'gate/2',1,1.99998654425144195556e-02);
INSERT INTO "metrics" VALUES(1,'gate/2',2,4.00200486183166503906e-02);
INSERT INTO "metrics" VALUES(1,'grad_norm',1,1.21932210922241210935e+01);
INSERT INTO "metrics" VALUES(1,'grad_norm',2,1.20553159713745117187e+01);
INSERT INTO "metrics" VALUES(1,'loss',1,5.82794857025146484375e+00);
INSERT INTO "metrics" VALUES(1,'loss',2,5.454227447509765625e+00);
INSERT INTO "metrics" VALUES(1,'node_loss',1,6.4157657623291015625e+00);
INSERT INTO "metrics" VALUES(1,'node_loss',2,6.2077617645263671875e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',1,6.73946428298950195312e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',2,6.529754638671875e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',3,6.50527906417846679687e+00);
INSERT INTO "metrics" VALUES(2,'gate/2',1,1.99998654425144195556e-02);
INSERT INTO "metrics" VALUES(2,'gate/2',2,4.00205291807651519775e-02);
INSERT INTO "metrics" VALUES(2,'grad_norm',1,1.19075260162353515626e+01);
INSERT INTO "metrics" VALUES(2,'grad_norm',2,1.17235326766967773437e+01);
INSERT INTO "metrics" VALUES(2,'loss',1,5.52661275863647460937e+00);
INSERT INTO "metrics" VALUES(2,'loss',2,6.08026027679443359375e+00);
INSERT INTO "metrics" VALUES(2,'node_loss',1,6.62937211990356445312e+00);
INSERT INTO "metrics" VALUES(2,'node_loss',2,6.22614717483520507812e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',1,6.97527742385864257812e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',2,6.53642416000366210937e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',3,6.69723463058471679687e+00);
INSERT INTO "metrics" VALUES(3,'gate/2',1,1.99998673051595687866e-02);
INSERT INTO "metrics" VALUES(3,'gate/2',2,4.00028601288795471191e-02);
INSERT INTO "metrics" VALUES(3,'grad_norm',1,1.24559583663940429685e+01);
INSERT INTO "metrics" VALUES(3,'grad_norm',2,1.18113613128662109375e+01);
INSERT INTO "metrics" VALUES(3,'loss',1,6.14462518692016601562e+00);
INSERT INTO "metrics" VALUES(3,'loss',2,5.8138370513916015625e+00);
INSERT INTO "metrics" VALUES(3,'node_loss',1,6.37455844879150390625e+00);
INSERT INTO "metrics" VALUES(3,'node_loss',2,6.3832836151123046875e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',1,6.74967193603515625e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',2,6.70723104476928710937e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',3,6.63924264907836914062e+00);
INSERT INTO "metrics" VALUES(4,'gate/2',1,1.99998654425144195556e-02);
INSERT INTO "metrics" VALUES(4,'gate/2',2,4.00132425129413604736e-02);
INSERT INTO "metrics" VALUES(4,'grad_norm',1,12.3291654586792);
INSERT INTO "metrics" VALUES(4,'grad_norm',2,11.3305025100708);
INSERT INTO "metrics" VALUES(4,'loss',1,5.82794857025146484375e+00);
INSERT INTO "metrics" VALUES(4,'loss',2,5.46899747848510742187e+00);
INSERT INTO "metrics" VALUES(4,'node_loss',1,6.64831638336181640625e+00);
INSERT INTO "metrics" VALUES(4,'node_loss',2,6.43145465850830078125e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',1,7.06661939620971679687e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',2,6.79125499725341796875e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',3,6.71770763397216796875e+00);
INSERT INTO "metrics" VALUES(5,'gate/2',1,1.99998654425144195556e-02);
INSERT INTO "metrics" VALUES(5,'gate/2',2,4.00222726166248321533e-02);
INSERT INTO "metrics" VALUES(5,'grad_norm',1,1.497827911376953125e+01);
INSERT INTO "metrics" VALUES(5,'grad_norm',2,1.23517675399780273441e+01);
INSERT INTO "metrics" VALUES(5,'loss',1,5.52661275863647460937e+00);
INSERT INTO "metrics" VALUES(5,'loss',2,6.0872478485107421875e+00);
INSERT INTO "metrics" VALUES(5,'node_loss',1,7.39628171920776367187e+00);
INSERT INTO "metrics" VALUES(5,'node_loss',2,9.6421833038330078125e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',1,7.88126659393310546875e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',2,1.00353660583496093747e+01);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',3,1.02962694168090820314e+01);
INSERT INTO "metrics" VALUES(6,'gate/2',1,1.99998654425144195556e-02);
INSERT INTO "metrics" VALUES(6,'gate/2',2,3.99906784296035766601e-02);
INSERT INTO "metrics" VALUES(6,'grad_norm',1,1.41234292984008789062e+01);
INSERT INTO "metrics" VALUES(6,'grad_norm',2,1.2994688034057617187e+01);
INSERT INTO "metrics" VALUES(6,'loss',1,6.14462518692016601562e+00);
INSERT INTO "metrics" VALUES(6,'loss',2,5.82913494110107421875e+00);
INSERT INTO "metrics" VALUES(6,'node_loss',1,6.4227962493896484375e+00);
INSERT INTO "metrics" VALUES(6,'node_loss',2,6.21676731109619140625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',1,7.00266265869140625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',2,6.76156949996948242187e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',3,6.81405305862426757812e+00);
CREATE TABLE nodes (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    description TEXT NOT NULL,
    half TEXT NOT NULL,
    region TEXT NOT NULL,
    cluster TEXT NOT NULL,
    status TEXT NOT NULL,
    aliases TEXT NOT NULL,
    sources TEXT NOT NULL,
    sides TEXT NOT NULL,
    lenses TEXT NOT NULL,
    attributes TEXT NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
INSERT INTO "nodes" VALUES(1,0,'thing:aa','aa','thing','The thing aa','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,1,'thing:aedf','aedf','thing','The thing aedf','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,2,'thing:aeh','aeh','thing','The thing aeh','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,3,'thing:ag','ag','thing','The thing ag','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,4,'thing:agcbb','agcbb','thing','The thing agcbb','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,5,'thing:agegf','agegf','thing','The thing agegf','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,6,'thing:bbdf','bbdf','thing','The thing bbdf','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,7,'thing:bcgb','bcgb','thing','The thing bcgb','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,8,'thing:bfa','bfa','thing','The thing bfa','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,9,'thing:cbd','cbd','thing','The thing cbd','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,10,'thing:cfh','cfh','thing','The thing cfh','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,11,'thing:cge','cge','thing','The thing cge','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,12,'thing:da','da','thing','The thing da','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,13,'thing:dcb','dcb','thing','The thing dcb','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,14,'thing:eb','eb','thing','The thing eb','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,15,'thing:fdf','fdf','thing','The thing fdf','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,16,'thing:fgfeg','fgfeg','thing','The thing fgfeg','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,17,'thing:gcc','gcc','thing','The thing gcc','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,18,'thing:gdced','gdced','thing','The thing gdced','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,19,'thing:geebb','geebb','thing','The thing geebb','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,20,'thing:hchb','hchb','thing','The thing hchb','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,21,'thing:hdg','hdg','thing','The thing hdg','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,22,'thing:heaac','heaac','thing','The thing heaac','','','','established','[]','[]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,23,'thing:hgh','hgh','thing','The thing hgh','','','','established','[]','[]','[]','{}','{}');
CREATE TABLE packs (
    id INTEGER PRIMARY KEY,
    checkpoint TEXT,  -- a file in the checkpoints folder beside the database; the last holds the trained weights
    warmup_step INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0  -- a pack that has failed goes last, so that the others get their results
);
INSERT INTO "packs" VALUES(1,'pack-1-efc9d953e9cc11a9.safetensors',3,2,0);
CREATE TABLE pause (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE TABLE question_sets (
    hash TEXT PRIMARY KEY,
    summary TEXT NOT NULL  -- JSON: chance, coverage and shortcut scores
);
INSERT INTO "question_sets" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','{"chance": 0.125, "coverage": 1, "shortcuts": {"dev": {"most frequent answer": 0.5, "highest degree": 0.0, "name overlap": 0.0, "highest activation": 0.0, "exact traversal": 1.0, "first relation alone": 0.225, "last relation alone": 0.3333333333333333}, "test": {"most frequent answer": 0.0, "highest degree": 0.0, "name overlap": 0.0, "highest activation": 0.0, "exact traversal": 1.0, "first relation alone": 0.26666666666666666, "last relation alone": 0.29166666666666663}}}');
CREATE TABLE questions (
    question_set TEXT NOT NULL,  -- its row in question_sets is written last
    split TEXT NOT NULL CHECK (split IN ('train', 'dev', 'test')),
    item INTEGER NOT NULL,
    body TEXT NOT NULL,  -- JSON
    PRIMARY KEY (question_set, split, item)
) WITHOUT ROWID;
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','dev',0,'{"answer":2,"free":false,"hidden":[],"option_nodes":[17,14,16,13,15,1,4,18],"options":["gcc","eb","fgfeg","dcb","fdf","aedf","agcbb","gdced"],"path":[1,4],"source":0,"tags":[],"text":"Where does hits and next dodges lead from \"aa\"?\nIt leads to:","topics":[],"true_nodes":[16]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','dev',1,'{"answer":2,"free":false,"hidden":[],"option_nodes":[14,20,1,11,8,5,13,21],"options":["eb","hchb","aedf","cge","bfa","agegf","dcb","hdg"],"path":[1,1],"source":6,"tags":[],"text":"Route: hits -> hits. Start: \"bbdf\".\nEnd:","topics":[],"true_nodes":[1]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','test',0,'{"answer":7,"free":false,"hidden":[],"option_nodes":[19,4,9,13,8,17,10,20],"options":["geebb","agcbb","cbd","dcb","bfa","gcc","cfh","hchb"],"path":[3,1],"source":14,"tags":[],"text":"Q: \"eb\" feeds a node which hits which node?\nA:","topics":[],"true_nodes":[20]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','test',1,'{"answer":7,"free":false,"hidden":[],"option_nodes":[0,2,11,23,8,20,18,16],"options":["aa","aeh","cge","hgh","bfa","hchb","gdced","fgfeg"],"path":[3,2],"source":7,"tags":[],"text":"Q: \"bcgb\" feeds a node which owns which node?\nA:","topics":[],"true_nodes":[16]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','train',0,'{"answer":1,"free":false,"hidden":[],"option_nodes":[11,10,13,22,8,14,12,18],"options":["cge","cfh","dcb","heaac","bfa","eb","da","gdced"],"path":[2,3],"source":17,"tags":[],"text":"Begin at \"gcc\" and take owns followed by feeds.\nResult:","topics":[],"true_nodes":[10]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','train',1,'{"answer":2,"free":false,"hidden":[],"option_nodes":[21,0,3,12,18,22,16,13],"options":["hdg","aa","ag","da","gdced","heaac","fgfeg","dcb"],"path":[5,4],"source":17,"tags":[],"text":"Follow the link serves, then the link dodges, from \"gcc\".\nYou reach:","topics":[],"true_nodes":[3]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','train',2,'{"answer":4,"free":false,"hidden":[],"option_nodes":[16,10,18,21,1,14,2,13],"options":["fgfeg","cfh","gdced","hdg","aedf","eb","aeh","dcb"],"path":[1,5],"source":17,"tags":[],"text":"Route: hits -> serves. Start: \"gcc\".\nEnd:","topics":[],"true_nodes":[1]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','train',3,'{"answer":0,"free":false,"hidden":[],"option_nodes":[12,4,21,13,18,1,15,22],"options":["da","agcbb","hdg","dcb","gdced","aedf","fdf","heaac"],"path":[1,0],"source":17,"tags":[],"text":"We know that \"gcc\" hits one thing, and that thing eats X.\nX is:","topics":[],"true_nodes":[12]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','train',4,'{"answer":2,"free":false,"hidden":[],"option_nodes":[4,10,0,13,19,18,16,11],"options":["agcbb","cfh","aa","dcb","geebb","gdced","fgfeg","cge"],"path":[2,2],"source":17,"tags":[],"text":"Begin at \"gcc\" and take owns followed by owns.\nResult:","topics":[],"true_nodes":[0]}');
INSERT INTO "questions" VALUES('e21b9c048475dd33660412cb144106e5fb4826d80c9a82f863862e1db6ef398f','train',5,'{"answer":0,"free":false,"hidden":[],"option_nodes":[18,4,16,11,21,0,3,2],"options":["gdced","agcbb","fgfeg","cge","hdg","aa","ag","aeh"],"path":[1,4],"source":17,"tags":[],"text":"Question: \"gcc\" hits something that dodges what?\nAnswer:","topics":[],"true_nodes":[18]}');
CREATE TABLE relations (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    inverse TEXT NOT NULL,
    heads TEXT NOT NULL,
    tails TEXT NOT NULL,
    hierarchy INTEGER NOT NULL,
    contradiction INTEGER NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
INSERT INTO "relations" VALUES(1,0,'eats','feeds','[]','[]',0,0);
INSERT INTO "relations" VALUES(1,1,'hits','dodges','[]','[]',0,0);
INSERT INTO "relations" VALUES(1,2,'owns','serves','[]','[]',0,0);
CREATE TABLE results (
    run INTEGER NOT NULL REFERENCES runs,
    probe TEXT NOT NULL,
    metric TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, probe, metric)
) WITHOUT ROWID;
INSERT INTO "results" VALUES(1,'','accuracy',0.0);
INSERT INTO "results" VALUES(1,'','gate',4.00200486183166503906e-02);
INSERT INTO "results" VALUES(1,'','loss',5.905040740966796875e+00);
INSERT INTO "results" VALUES(1,'','parameters',5258.0);
INSERT INTO "results" VALUES(1,'','prompt_tokens',47.0);
INSERT INTO "results" VALUES(1,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(1,'','train_loss',5.454227447509765625e+00);
INSERT INTO "results" VALUES(1,'','weight_norm',8.53011322021484375e+00);
INSERT INTO "results" VALUES(1,'alone','accuracy',0.0);
INSERT INTO "results" VALUES(1,'off','accuracy',0.0);
INSERT INTO "results" VALUES(1,'off','loss',6.02643094744001128759e+00);
INSERT INTO "results" VALUES(2,'','accuracy',0.0);
INSERT INTO "results" VALUES(2,'','gate',4.00205291807651519775e-02);
INSERT INTO "results" VALUES(2,'','loss',5.93418666294642882519e+00);
INSERT INTO "results" VALUES(2,'','parameters',5258.0);
INSERT INTO "results" VALUES(2,'','prompt_tokens',47.0);
INSERT INTO "results" VALUES(2,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(2,'','train_loss',6.08026027679443359375e+00);
INSERT INTO "results" VALUES(2,'','weight_norm',8.5291290283203125e+00);
INSERT INTO "results" VALUES(2,'alone','accuracy',0.0);
INSERT INTO "results" VALUES(2,'off','accuracy',0.0);
INSERT INTO "results" VALUES(2,'off','loss',6.02643094744001128759e+00);
INSERT INTO "results" VALUES(3,'','accuracy',0.0);
INSERT INTO "results" VALUES(3,'','gate',4.00028601288795471191e-02);
INSERT INTO "results" VALUES(3,'','loss',5.93338525862920818099e+00);
INSERT INTO "results" VALUES(3,'','parameters',5258.0);
INSERT INTO "results" VALUES(3,'','prompt_tokens',47.0);
INSERT INTO "results" VALUES(3,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(3,'','train_loss',5.8138370513916015625e+00);
INSERT INTO "results" VALUES(3,'','weight_norm',8.52312755584716796875e+00);
INSERT INTO "results" VALUES(3,'alone','accuracy',0.0);
INSERT INTO "results" VALUES(3,'off','accuracy',0.0);
INSERT INTO "results" VALUES(3,'off','loss',6.02643094744001128759e+00);
INSERT INTO "results" VALUES(4,'','accuracy',0.0);
INSERT INTO "results" VALUES(4,'','gate',4.00132425129413604736e-02);
INSERT INTO "results" VALUES(4,'','loss',5.89648505619594054394e+00);
INSERT INTO "results" VALUES(4,'','parameters',5258.0);
INSERT INTO "results" VALUES(4,'','prompt_tokens',47.0);
INSERT INTO "results" VALUES(4,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(4,'','train_loss',5.46899747848510742187e+00);
INSERT INTO "results" VALUES(4,'','weight_norm',8.5294589996337890625e+00);
INSERT INTO "results" VALUES(4,'alone','accuracy',0.5);
INSERT INTO "results" VALUES(4,'off','accuracy',0.0);
INSERT INTO "results" VALUES(4,'off','loss',6.02643094744001128759e+00);
INSERT INTO "results" VALUES(5,'','accuracy',0.0);
INSERT INTO "results" VALUES(5,'','gate',4.00222726166248321533e-02);
INSERT INTO "results" VALUES(5,'','loss',5.9269286564418246499e+00);
INSERT INTO "results" VALUES(5,'','parameters',5258.0);
INSERT INTO "results" VALUES(5,'','prompt_tokens',47.0);
INSERT INTO "results" VALUES(5,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(5,'','train_loss',6.0872478485107421875e+00);
INSERT INTO "results" VALUES(5,'','weight_norm',8.52692508697509765625e+00);
INSERT INTO "results" VALUES(5,'alone','accuracy',0.0);
INSERT INTO "results" VALUES(5,'off','accuracy',0.0);
INSERT INTO "results" VALUES(5,'off','loss',6.02643094744001128759e+00);
INSERT INTO "results" VALUES(6,'','accuracy',0.0);
INSERT INTO "results" VALUES(6,'','gate',3.99906784296035766601e-02);
INSERT INTO "results" VALUES(6,'','loss',5.9656832558768133623e+00);
INSERT INTO "results" VALUES(6,'','parameters',5258.0);
INSERT INTO "results" VALUES(6,'','prompt_tokens',47.0);
INSERT INTO "results" VALUES(6,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(6,'','train_loss',5.82913494110107421875e+00);
INSERT INTO "results" VALUES(6,'','weight_norm',8.5231609344482421875e+00);
INSERT INTO "results" VALUES(6,'alone','accuracy',0.0);
INSERT INTO "results" VALUES(6,'off','accuracy',0.0);
INSERT INTO "results" VALUES(6,'off','loss',6.02643094744001128759e+00);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    experiment TEXT NOT NULL REFERENCES experiments,
    arm TEXT NOT NULL,
    seed INTEGER NOT NULL,
    inputs TEXT,  -- a hash of all that decides its result, but for the code
    pack INTEGER REFERENCES packs,
    reused_from INTEGER REFERENCES runs,  -- the run that did the work, and holds the scores, results and curves
    outcome TEXT CHECK (outcome IN ('done', 'diverged')),  -- NULL until it has a result
    environment TEXT,  -- JSON: code, libraries, device and precision
    finished_at TEXT,
    UNIQUE (experiment, arm, seed)
);
INSERT INTO "runs" VALUES(1,'tiny','core',0,'eea51480b66a529f7b2408d10883c00a907c6ef987ad654020ba5bf2b88ca6c3',1,NULL,'done','{"device": "CPU (x86_64, 1 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "f4a6403884d3750cf081f014808b96192d65a068", "dirty": false, "fingerprint": "1fa75bbebf060cdd"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-02T11:17:08Z');
INSERT INTO "runs" VALUES(2,'tiny','core',1,'5746646bc949d37b736cbbea4e82d4a59c99f752d08ac33ff4c3d025064cd089',1,NULL,'done','{"device": "CPU (x86_64, 1 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "f4a6403884d3750cf081f014808b96192d65a068", "dirty": false, "fingerprint": "1fa75bbebf060cdd"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-02T11:17:08Z');
INSERT INTO "runs" VALUES(3,'tiny','core',2,'794e680bad42300976f004a585c4873c01eaf9298426dd83d6f6a9f2f7ae1293',1,NULL,'done','{"device": "CPU (x86_64, 1 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "f4a6403884d3750cf081f014808b96192d65a068", "dirty": false, "fingerprint": "1fa75bbebf060cdd"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-02T11:17:08Z');
INSERT INTO "runs" VALUES(4,'tiny','core-rewired',0,'3d4c7e26fdc16a81bcc12a44abf000bd12c4b97008006cc3b330dc6ec6ae7603',1,NULL,'done','{"device": "CPU (x86_64, 1 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "f4a6403884d3750cf081f014808b96192d65a068", "dirty": false, "fingerprint": "1fa75bbebf060cdd"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-02T11:17:08Z');
INSERT INTO "runs" VALUES(5,'tiny','core-rewired',1,'479428d0f7c2d5ba29715749893274c50e57c78ac4a48314159c662b8907c83b',1,NULL,'done','{"device": "CPU (x86_64, 1 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "f4a6403884d3750cf081f014808b96192d65a068", "dirty": false, "fingerprint": "1fa75bbebf060cdd"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-02T11:17:08Z');
INSERT INTO "runs" VALUES(6,'tiny','core-rewired',2,'d8be83a908a2909ca60ad2aa28c41bc8cc78e4fd191824d27491b2c355f56f7e',1,NULL,'done','{"device": "CPU (x86_64, 1 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "f4a6403884d3750cf081f014808b96192d65a068", "dirty": false, "fingerprint": "1fa75bbebf060cdd"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-02T11:17:08Z');
CREATE TABLE scores (
    run INTEGER NOT NULL REFERENCES runs,
    probe TEXT NOT NULL,
    item INTEGER NOT NULL,
    answer INTEGER NOT NULL,
    choice INTEGER NOT NULL,  -- -1 where the scores are not finite
    loss REAL,
    options TEXT NOT NULL,  -- JSON: each option's score
    text TEXT,  -- a generated answer; the choice is then 0 for a hit
    PRIMARY KEY (run, probe, item)
) WITHOUT ROWID;
INSERT INTO "scores" VALUES(1,'',0,7,3,5.4488067626953125e+00,'[-40.27782440185547, -39.51653289794922, -27.633037567138672, -26.507768630981445, -28.84500503540039, -27.72964859008789, -27.112518310546875, -32.692840576171875]',NULL);
INSERT INTO "scores" VALUES(1,'',1,7,0,6.36127471923828125e+00,'[-21.396465301513672, -27.91427230834961, -27.781200408935547, -27.95842170715332, -28.62019920349121, -32.59305191040039, -37.766624450683594, -44.52892303466797]',NULL);
INSERT INTO "scores" VALUES(1,'alone',0,7,3,NULL,'[-2.351052761077881, -2.336862087249756, -1.2437318563461304, -0.6158696413040161, -1.6736558675765991, -1.5617495775222778, -1.3841990232467651, -0.7188783884048462]',NULL);
INSERT INTO "scores" VALUES(1,'alone',1,7,4,NULL,'[-1.8742865324020386, -0.7008813619613647, -0.807576060295105, -1.1760908365249634, -0.5055729150772095, -2.07403564453125, -0.9650462865829468, -1.0359712839126587]',NULL);
INSERT INTO "scores" VALUES(1,'off',0,7,3,5.575031280517578125e+00,'[-40.620208740234375, -40.00711441040039, -28.2005615234375, -27.221097946166992, -29.330089569091797, -28.123653411865234, -27.617450714111328, -33.45018768310547]',NULL);
INSERT INTO "scores" VALUES(1,'off',1,7,0,6.47783061436244445019e+00,'[-21.823854446411133, -28.635215759277344, -28.48587989807129, -28.586551666259766, -29.373125076293945, -33.087120056152344, -38.62208557128906, -45.34481430053711]',NULL);
INSERT INTO "scores" VALUES(2,'',0,7,3,5.4592132568359375e+00,'[-40.16313552856445, -39.38617706298828, -27.882450103759766, -26.380563735961914, -28.603525161743164, -27.75718116760254, -27.304443359375, -32.755279541015625]',NULL);
INSERT INTO "scores" VALUES(2,'',1,7,0,6.4091600690569192622e+00,'[-21.457839965820312, -28.064830780029297, -28.057674407958984, -28.040267944335938, -28.57445526123047, -32.6895637512207, -37.875057220458984, -44.86412048339844]',NULL);
INSERT INTO "scores" VALUES(2,'alone',0,7,3,NULL,'[-1.921565294265747, -1.8421738147735596, -2.6909523010253906, -0.38637757301330566, -0.885880708694458, -1.998567819595337, -2.591982841491699, -1.0142707824707031]',NULL);
INSERT INTO "scores" VALUES(2,'alone',1,7,4,NULL,'[-2.549826145172119, -1.6285574436187744, -2.025707721710205, -1.530092716217041, -0.38868117332458496, -2.864981174468994, -1.3366777896881104, -2.0125722885131836]',NULL);
INSERT INTO "scores" VALUES(2,'off',0,7,3,5.575031280517578125e+00,'[-40.620208740234375, -40.00711441040039, -28.2005615234375, -27.221097946166992, -29.330089569091797, -28.123653411865234, -27.617450714111328, -33.45018768310547]',NULL);
INSERT INTO "scores" VALUES(2,'off',1,7,0,6.47783061436244445019e+00,'[-21.823854446411133, -28.635215759277344, -28.48587989807129, -28.586551666259766, -29.373125076293945, -33.087120056152344, -38.62208557128906, -45.34481430053711]',NULL);
INSERT INTO "scores" VALUES(3,'',0,7,3,5.47462399800618459977e+00,'[-40.33055877685547, -39.47938919067383, -27.789562225341797, -26.562175750732422, -28.832263946533203, -27.805984497070312, -27.260181427001953, -32.84774398803711]',NULL);
INSERT INTO "scores" VALUES(3,'',1,7,0,6.3921465192522317622e+00,'[-21.46575164794922, -27.914196014404297, -27.963788986206055, -28.022550582885742, -28.69307518005371, -32.68551254272461, -37.97418212890625, -44.745025634765625]',NULL);
INSERT INTO "scores" VALUES(3,'alone',0,7,3,NULL,'[-2.604356288909912, -2.5445475578308105, -2.3765158653259277, -0.7597289085388184, -1.5388925075531006, -1.9454097747802734, -2.337063789367676, -1.205998420715332]',NULL);
INSERT INTO "scores" VALUES(3,'alone',1,7,1,NULL,'[-2.3451619148254395, -0.4462852478027344, -1.3372642993927002, -1.2911720275878906, -0.6318526268005371, -2.6442298889160156, -1.3604326248168945, -1.5720243453979492]',NULL);
INSERT INTO "scores" VALUES(3,'off',0,7,3,5.575031280517578125e+00,'[-40.620208740234375, -40.00711441040039, -28.2005615234375, -27.221097946166992, -29.330089569091797, -28.123653411865234, -27.617450714111328, -33.45018768310547]',NULL);
INSERT INTO "scores" VALUES(3,'off',1,7,0,6.47783061436244445019e+00,'[-21.823854446411133, -28.635215759277344, -28.48587989807129, -28.586551666259766, -29.373125076293945, -33.087120056152344, -38.62208557128906, -45.34481430053711]',NULL);
INSERT INTO "scores" VALUES(4,'',0,7,3,5.4268779754638671875e+00,'[-40.51646423339844, -38.99467849731445, -27.56293296813965, -26.410429000854492, -29.002439498901367, -28.01125144958496, -27.344722747802734, -32.5612678527832]',NULL);
INSERT INTO "scores" VALUES(4,'',1,7,0,6.3660921369280130122e+00,'[-21.381431579589844, -27.804800033569336, -27.895124435424805, -27.920074462890625, -28.888856887817383, -32.79562759399414, -38.38960647583008, -44.562644958496094]',NULL);
INSERT INTO "scores" VALUES(4,'alone',0,7,7,NULL,'[-12.109448432922363, -1.3023204803466797, -1.552678108215332, -0.9139232635498047, -2.6754848957061768, -12.109448432922363, -12.109448432922363, -0.8071792125701904]',NULL);
INSERT INTO "scores" VALUES(4,'alone',1,7,1,NULL,'[-2.2068989276885986, -0.17586493492126465, -0.9563627243041992, -0.675166130065918, -1.500058889389038, -12.109448432922363, -12.109448432922363, -0.9371969699859619]',NULL);
INSERT INTO "scores" VALUES(4,'off',0,7,3,5.575031280517578125e+00,'[-40.620208740234375, -40.00711441040039, -28.2005615234375, -27.221097946166992, -29.330089569091797, -28.123653411865234, -27.617450714111328, -33.45018768310547]',NULL);
INSERT INTO "scores" VALUES(4,'off',1,7,0,6.47783061436244445019e+00,'[-21.823854446411133, -28.635215759277344, -28.48587989807129, -28.586551666259766, -29.373125076293945, -33.087120056152344, -38.62208557128906, -45.34481430053711]',NULL);
INSERT INTO "scores" VALUES(5,'',0,7,3,5.45574188232421875e+00,'[-40.02803039550781, -39.732421875, -27.861770629882812, -26.781822204589844, -28.55452537536621, -27.911518096923828, -27.426509857177734, -32.73445129394531]',NULL);
INSERT INTO "scores" VALUES(5,'',1,7,0,6.3981154305594305498e+00,'[-21.451370239257812, -28.31618881225586, -28.143096923828125, -27.95503807067871, -28.80805015563965, -32.53687286376953, -38.00181579589844, -44.786808013916016]',NULL);
INSERT INTO "scores" VALUES(5,'alone',0,7,4,NULL,'[-1.1046150922775269, -12.10811710357666, -2.23077392578125, -1.4048417806625366, -0.14014875888824463, -12.10811710357666, -12.10811710357666, -0.7351676225662231]',NULL);
INSERT INTO "scores" VALUES(5,'alone',1,7,3,NULL,'[-1.8164609670639038, -12.10811710357666, -2.3446884155273438, -1.1136168241500854, -1.264992356300354, -1.8022605180740356, -1.3555701971054077, -1.6399353742599487]',NULL);
INSERT INTO "scores" VALUES(5,'off',0,7,3,5.575031280517578125e+00,'[-40.620208740234375, -40.00711441040039, -28.2005615234375, -27.221097946166992, -29.330089569091797, -28.123653411865234, -27.617450714111328, -33.45018768310547]',NULL);
INSERT INTO "scores" VALUES(5,'off',1,7,0,6.47783061436244445019e+00,'[-21.823854446411133, -28.635215759277344, -28.48587989807129, -28.586551666259766, -29.373125076293945, -33.087120056152344, -38.62208557128906, -45.34481430053711]',NULL);
INSERT INTO "scores" VALUES(6,'',0,7,3,5.514774322509765625e+00,'[-40.22698211669922, -39.63015365600586, -27.655635833740234, -27.019304275512695, -29.120180130004883, -27.95557403564453, -27.16382598876953, -33.088645935058594]',NULL);
INSERT INTO "scores" VALUES(6,'',1,7,0,6.41659218924386198779e+00,'[-21.28923797607422, -27.99366569519043, -28.11125946044922, -27.94089698791504, -28.678333282470703, -32.85247802734375, -38.05229949951172, -44.91614532470703]',NULL);
INSERT INTO "scores" VALUES(6,'alone',0,7,2,NULL,'[-1.660341501235962, -12.109301567077637, -0.9522686004638672, -12.109301567077637, -12.109301567077637, -12.109301567077637, -1.1394104957580566, -2.6675662994384766]',NULL);
INSERT INTO "scores" VALUES(6,'alone',1,7,4,NULL,'[-1.026066780090332, -1.1917238235473633, -1.9745573997497559, -0.7233576774597168, -0.6008923053741455, -12.109301567077637, -1.4122905731201172, -2.30527925491333]',NULL);
INSERT INTO "scores" VALUES(6,'off',0,7,3,5.575031280517578125e+00,'[-40.620208740234375, -40.00711441040039, -28.2005615234375, -27.221097946166992, -29.330089569091797, -28.123653411865234, -27.617450714111328, -33.45018768310547]',NULL);
INSERT INTO "scores" VALUES(6,'off',1,7,0,6.47783061436244445019e+00,'[-21.823854446411133, -28.635215759277344, -28.48587989807129, -28.586551666259766, -29.373125076293945, -33.087120056152344, -38.62208557128906, -45.34481430053711]',NULL);
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    nodes INTEGER NOT NULL,
    edges INTEGER NOT NULL,
    relations INTEGER NOT NULL,
    published INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
INSERT INTO "snapshots" VALUES(1,'9a065822e66d06764406cbee857526ed0dc001c6fc369ede08661b6fa95d27a3',24,72,3,1,'2027-01-02T11:17:05Z');
CREATE TABLE sources (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    key TEXT NOT NULL,
    citation TEXT NOT NULL,
    url TEXT NOT NULL,
    doi TEXT NOT NULL,
    licence TEXT NOT NULL,
    credit TEXT NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
CREATE TABLE tripwires (
    experiment TEXT NOT NULL REFERENCES experiments,
    name TEXT NOT NULL,
    arm TEXT NOT NULL,
    subject TEXT NOT NULL,  -- the seed or the other arm that it is about, if any
    detail TEXT NOT NULL,
    PRIMARY KEY (experiment, name, arm, subject)
);
INSERT INTO "tripwires" VALUES('tiny','air','core','','It scores 0.000 with the graph on and 0.000 with it off, with its gate at 0.040.');
CREATE TABLE verdicts (
    experiment TEXT NOT NULL REFERENCES experiments,
    hypothesis TEXT NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('supported', 'refuted', 'inconclusive', 'invalid')),
    difference REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    alpha REAL NOT NULL,  -- each bound's one-sided error rate
    sentence TEXT NOT NULL,
    PRIMARY KEY (experiment, hypothesis)
);
INSERT INTO "verdicts" VALUES('tiny','H1','inconclusive',0.0,-1.49786613677699542712e+00,1.49786613677699542712e+00,0.05,'core has accuracy 0.000 against 0.000 for core-rewired: no difference (interval -1.498 to +1.498, margin 0.05); 30 seeds and 20 questions would not settle it.');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE TRIGGER snapshots_no_update BEFORE UPDATE ON snapshots WHEN old.published
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER snapshots_no_delete BEFORE DELETE ON snapshots WHEN old.published
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER sources_no_insert BEFORE INSERT ON sources WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER sources_no_delete BEFORE DELETE ON sources WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER sources_no_update BEFORE UPDATE ON sources
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER relations_no_insert BEFORE INSERT ON relations WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER relations_no_delete BEFORE DELETE ON relations WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER relations_no_update BEFORE UPDATE ON relations
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER claims_no_insert BEFORE INSERT ON claims WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER claims_no_delete BEFORE DELETE ON claims WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER claims_no_update BEFORE UPDATE ON claims
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER nodes_no_insert BEFORE INSERT ON nodes WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER nodes_no_delete BEFORE DELETE ON nodes WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER nodes_no_update BEFORE UPDATE ON nodes
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER edges_no_insert BEFORE INSERT ON edges WHEN (SELECT published FROM snapshots WHERE id = new.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER edges_no_delete BEFORE DELETE ON edges WHEN (SELECT published FROM snapshots WHERE id = old.snapshot)
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE TRIGGER edges_no_update BEFORE UPDATE ON edges
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
CREATE INDEX runs_by_inputs ON runs (inputs);
CREATE VIEW tidy_runs AS
SELECT runs.experiment, runs.arm, runs.seed, coalesce(runs.reused_from, runs.id) AS run,
    iif(pilot, 'dev', 'test') AS split,
    json_extract(arms.value, '$.mechanism') AS mechanism, json_extract(arms.value, '$.control') AS control,
    runs.outcome, source.experiment AS reused_from, runs.finished_at,
    json_extract(runs.environment, '$.device') AS device, json_extract(runs.environment, '$.precision') AS precision,
    json_extract(runs.environment, '$.code.commit') AS code_commit, json_extract(runs.environment, '$.code.dirty') AS code_dirty,
    json_extract(runs.environment, '$.code.fingerprint') AS code_fingerprint
FROM experiments
CROSS JOIN json_each(spec, '$.arms') AS arms
CROSS JOIN runs ON runs.experiment = experiments.id AND runs.arm = arms.key
LEFT JOIN runs AS source ON source.id = runs.reused_from;
CREATE VIEW tidy_results AS
SELECT experiment, arm, probe, seed, iif(pilot, 'dev', 'test') AS split, outcome, metric, value
FROM runs
JOIN experiments ON experiments.id = experiment
JOIN results ON run = coalesce(reused_from, runs.id);
CREATE VIEW tidy_scores AS
SELECT experiment, arm, probe, seed, split, scores.item, json_extract(body, '$.source') AS source, json_extract(body, '$.text') AS question,
    json_extract(body, '$.options[' || iif(text IS NULL, answer, json_extract(body, '$.answer')) || ']') AS answer,
    coalesce(text, CASE WHEN choice >= 0 THEN json_extract(body, '$.options[' || choice || ']') END) AS choice,
    answer = choice AS correct, loss, json_extract(body, '$.tags') AS tags
FROM runs
JOIN experiments ON experiments.id = experiment
JOIN scores ON run = coalesce(reused_from, runs.id)
JOIN questions ON questions.question_set = experiments.question_set
    AND split = iif(pilot, 'dev', 'test') AND questions.item = scores.item;
CREATE VIEW tidy_verdicts AS
SELECT experiments.id AS experiment, stated.key AS hypothesis, json_extract(stated.value, '$.claim') AS claim,
    json_extract(stated.value, '$.arm') AS arm, json_extract(stated.value, '$.versus') AS versus, json_extract(stated.value, '$.test') AS test,
    json_extract(stated.value, '$.metric') AS metric, json_extract(stated.value, '$.margin') AS margin, json_extract(stated.value, '$.bound') AS bound,
    json_extract(stated.value, '$.primary') AS is_primary, look, verdict, difference, low, high, alpha, sentence
FROM experiments
JOIN json_each(spec, '$.hypotheses') AS stated
LEFT JOIN verdicts ON verdicts.experiment = experiments.id AND hypothesis = stated.key
WHERE NOT pilot;
CREATE TRIGGER frozen_question_sets_insert BEFORE INSERT ON question_sets
WHEN EXISTS (SELECT 1 FROM question_sets WHERE hash = NEW.hash)
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_question_sets_update BEFORE UPDATE ON question_sets
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_question_sets_delete BEFORE DELETE ON question_sets
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_questions_insert BEFORE INSERT ON questions
WHEN EXISTS (SELECT 1 FROM question_sets WHERE hash = NEW.question_set)
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_questions_update BEFORE UPDATE ON questions
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_questions_delete BEFORE DELETE ON questions
BEGIN SELECT RAISE(ABORT, 'Registered questions cannot change.'); END;
CREATE TRIGGER frozen_experiments_insert BEFORE INSERT ON experiments
WHEN EXISTS (SELECT 1 FROM experiments WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;
CREATE TRIGGER frozen_experiments_update BEFORE UPDATE ON experiments
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;
CREATE TRIGGER frozen_experiments_delete BEFORE DELETE ON experiments
BEGIN SELECT RAISE(ABORT, 'A registered experiment cannot change.'); END;
CREATE TRIGGER frozen_runs_insert BEFORE INSERT ON runs
WHEN EXISTS (SELECT 1 FROM chain WHERE kind = 'experiment' AND key = json_array(NEW.experiment))
    OR EXISTS (SELECT 1 FROM runs WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'A registered run, or its result, cannot change.'); END;
CREATE TRIGGER frozen_runs_update BEFORE UPDATE OF id, experiment, arm, seed, inputs, reused_from, outcome, environment,
    finished_at ON runs
WHEN OLD.outcome IS NOT NULL OR (NEW.id, NEW.experiment, NEW.arm, NEW.seed, NEW.inputs)
    IS NOT (OLD.id, OLD.experiment, OLD.arm, OLD.seed, OLD.inputs)
BEGIN SELECT RAISE(ABORT, 'A registered run, or its result, cannot change.'); END;
CREATE TRIGGER frozen_runs_delete BEFORE DELETE ON runs
BEGIN SELECT RAISE(ABORT, 'A registered run, or its result, cannot change.'); END;
CREATE TRIGGER frozen_scores_insert BEFORE INSERT ON scores
WHEN EXISTS (SELECT 1 FROM chain WHERE kind = 'run' AND key = json_array(NEW.run))
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_scores_update BEFORE UPDATE ON scores
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_scores_delete BEFORE DELETE ON scores
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_results_insert BEFORE INSERT ON results
WHEN EXISTS (SELECT 1 FROM chain WHERE kind = 'run' AND key = json_array(NEW.run))
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_results_update BEFORE UPDATE ON results
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_results_delete BEFORE DELETE ON results
BEGIN SELECT RAISE(ABORT, 'A finished run cannot change.'); END;
CREATE TRIGGER frozen_verdicts_insert BEFORE INSERT ON verdicts
WHEN EXISTS (SELECT 1 FROM verdicts WHERE (experiment, hypothesis) = (NEW.experiment, NEW.hypothesis))
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_verdicts_update BEFORE UPDATE ON verdicts
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_verdicts_delete BEFORE DELETE ON verdicts
BEGIN SELECT RAISE(ABORT, 'A verdict is written once.'); END;
CREATE TRIGGER frozen_tripwires_insert BEFORE INSERT ON tripwires
WHEN EXISTS (
    SELECT 1 FROM tripwires WHERE (experiment, name, arm, subject) = (NEW.experiment, NEW.name, NEW.arm, NEW.subject)
)
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;
CREATE TRIGGER frozen_tripwires_update BEFORE UPDATE ON tripwires
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;
CREATE TRIGGER frozen_tripwires_delete BEFORE DELETE ON tripwires
BEGIN SELECT RAISE(ABORT, 'A tripwire that fired stays fired.'); END;
CREATE TRIGGER frozen_chain_insert BEFORE INSERT ON chain
WHEN EXISTS (SELECT 1 FROM chain WHERE position = NEW.position OR (kind, key) = (NEW.kind, NEW.key))
BEGIN SELECT RAISE(ABORT, 'The chain only grows.'); END;
CREATE TRIGGER frozen_chain_update BEFORE UPDATE ON chain
BEGIN SELECT RAISE(ABORT, 'The chain only grows.'); END;
CREATE TRIGGER frozen_chain_delete BEFORE DELETE ON chain
BEGIN SELECT RAISE(ABORT, 'The chain only grows.'); END;
CREATE INDEX metrics_not_finite ON metrics (run, name, step) WHERE value >= 9e999 OR value <= -9e999;
CREATE UNIQUE INDEX one_open_job ON jobs (experiment) WHERE state IN ('queued', 'running');
CREATE INDEX jobs_in_turn ON jobs (state, priority DESC, id);
COMMIT;
