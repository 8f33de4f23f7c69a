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
INSERT INTO "_sqlite_migrations" VALUES(1,'kg','format_1','2027-01-04 12:45:41.560979+00:00');
CREATE TABLE chain (
    position INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,  -- JSON: the record's primary key
    digest TEXT NOT NULL,  -- of the record's rows
    written_at TEXT NOT NULL,
    hash TEXT NOT NULL,  -- of this link and the hash before it
    UNIQUE (kind, key)
);
INSERT INTO "chain" VALUES(1,'experiment','["trained"]','1c33fdb04fbf0fb913ac54ad1885c6af41933142a59b275a1c78484e69da2339','2027-01-04T12:45:45Z','56af54033b5d67ce57c0941406979b1856105d426dfb1940a2dfa36264cd861c');
INSERT INTO "chain" VALUES(2,'run','[1]','3bf92d608f5cf3ceb78d72b5518236500871a18cea5b0a87d8b6aedd570a5f0f','2027-01-04T12:45:57Z','3c82e3d38c67ba6ce670b22f7e227c78c955551f9493352d56310df3da4ab0bd');
INSERT INTO "chain" VALUES(3,'run','[2]','63a0fd8d8e041ad0f5804025a4ebac6855c4e81768b6180ee8508c2becad690c','2027-01-04T12:45:58Z','1db712b0db2801d0ca9f23359e25ad3be68e42858df1278f2484b3c16a9aacb3');
INSERT INTO "chain" VALUES(4,'run','[3]','c19e100dc183cb2b20c51d1c1a91d1a1170dc395c86047257a04b081cb5559fb','2027-01-04T12:45:58Z','ff2c2cbbfbdd32214c2abb49a9411296a0735c2b784e405c9b7816ccee6afa54');
INSERT INTO "chain" VALUES(5,'verdict','["trained","H2"]','6f72bf06ca6064a1ca4a81f8905a0ae5f5cdadd81a97279d459020e47ebdf384','2027-01-04T12:45:58Z','c210102332c7646d910e3ce3cd44761ca27a598940cf4f17cfc2df79694317fc');
INSERT INTO "chain" VALUES(6,'run','[4]','2c49b29f329c32fd7311a122a5ee3debac45904d64193fa52d730ca87525daee','2027-01-04T12:45:58Z','7b223cb4d00ac97fdf13ce36c1155c5607a50159d336b740e71a3a4768785671');
INSERT INTO "chain" VALUES(7,'run','[5]','effc44ae5d0627327f08ee768dd5462a7444f05700e0d4bd4b2b82c607eaf6a6','2027-01-04T12:45:58Z','9fc1948550acb0b3299aaccf992fb985b007f7c055732b6633696d070c403957');
INSERT INTO "chain" VALUES(8,'run','[6]','0aa7adf07075c68ecb495c215112e59d38ecb33b2fbeda7042e221720994beb4','2027-01-04T12:45:58Z','2609ed66ef9c7bee6f8b28cf89811f9ec7162ccf08a092baebda1abf9d27b8f3');
INSERT INTO "chain" VALUES(9,'verdict','["trained","H1"]','71c8e9b19f23bd86c9fd87a6752531ec2a7f158fef16297af3fb3d581ed87ee2','2027-01-04T12:45:58Z','3e18e74a89c51bda1f99316b2a6562c11a4d5277b2ba9af6e50f98d9f1f6d6db');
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
INSERT INTO "claims" VALUES(1,0,1.0,'established','','["imported"]','[]','{}');
CREATE TABLE counter (queue text not null, key text not null, value integer not null default 0, primary key(queue, key));
CREATE TABLE edges (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    id INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    claim INTEGER NOT NULL,
    PRIMARY KEY (snapshot, id)
) WITHOUT ROWID;
INSERT INTO "edges" VALUES(1,0,0,0,5,0);
INSERT INTO "edges" VALUES(1,1,0,1,19,0);
INSERT INTO "edges" VALUES(1,2,1,0,28,0);
INSERT INTO "edges" VALUES(1,3,1,1,26,0);
INSERT INTO "edges" VALUES(1,4,2,0,25,0);
INSERT INTO "edges" VALUES(1,5,2,1,3,0);
INSERT INTO "edges" VALUES(1,6,3,0,9,0);
INSERT INTO "edges" VALUES(1,7,3,1,4,0);
INSERT INTO "edges" VALUES(1,8,4,0,16,0);
INSERT INTO "edges" VALUES(1,9,4,1,25,0);
INSERT INTO "edges" VALUES(1,10,5,0,15,0);
INSERT INTO "edges" VALUES(1,11,5,1,16,0);
INSERT INTO "edges" VALUES(1,12,6,0,21,0);
INSERT INTO "edges" VALUES(1,13,6,1,13,0);
INSERT INTO "edges" VALUES(1,14,7,0,26,0);
INSERT INTO "edges" VALUES(1,15,7,1,6,0);
INSERT INTO "edges" VALUES(1,16,8,0,3,0);
INSERT INTO "edges" VALUES(1,17,8,1,16,0);
INSERT INTO "edges" VALUES(1,18,9,0,0,0);
INSERT INTO "edges" VALUES(1,19,9,1,29,0);
INSERT INTO "edges" VALUES(1,20,10,0,27,0);
INSERT INTO "edges" VALUES(1,21,10,1,13,0);
INSERT INTO "edges" VALUES(1,22,11,0,14,0);
INSERT INTO "edges" VALUES(1,23,11,1,20,0);
INSERT INTO "edges" VALUES(1,24,12,0,25,0);
INSERT INTO "edges" VALUES(1,25,12,1,25,0);
INSERT INTO "edges" VALUES(1,26,13,0,0,0);
INSERT INTO "edges" VALUES(1,27,13,1,23,0);
INSERT INTO "edges" VALUES(1,28,14,0,15,0);
INSERT INTO "edges" VALUES(1,29,14,1,8,0);
INSERT INTO "edges" VALUES(1,30,15,0,24,0);
INSERT INTO "edges" VALUES(1,31,15,1,26,0);
INSERT INTO "edges" VALUES(1,32,16,0,7,0);
INSERT INTO "edges" VALUES(1,33,16,1,19,0);
INSERT INTO "edges" VALUES(1,34,17,0,3,0);
INSERT INTO "edges" VALUES(1,35,17,1,29,0);
INSERT INTO "edges" VALUES(1,36,18,0,10,0);
INSERT INTO "edges" VALUES(1,37,18,1,0,0);
INSERT INTO "edges" VALUES(1,38,19,0,0,0);
INSERT INTO "edges" VALUES(1,39,19,1,0,0);
INSERT INTO "edges" VALUES(1,40,20,0,21,0);
INSERT INTO "edges" VALUES(1,41,20,1,17,0);
INSERT INTO "edges" VALUES(1,42,21,0,0,0);
INSERT INTO "edges" VALUES(1,43,21,1,29,0);
INSERT INTO "edges" VALUES(1,44,22,0,12,0);
INSERT INTO "edges" VALUES(1,45,22,1,21,0);
INSERT INTO "edges" VALUES(1,46,23,0,6,0);
INSERT INTO "edges" VALUES(1,47,23,1,13,0);
INSERT INTO "edges" VALUES(1,48,24,0,23,0);
INSERT INTO "edges" VALUES(1,49,24,1,0,0);
INSERT INTO "edges" VALUES(1,50,25,0,16,0);
INSERT INTO "edges" VALUES(1,51,25,1,7,0);
INSERT INTO "edges" VALUES(1,52,26,0,24,0);
INSERT INTO "edges" VALUES(1,53,26,1,14,0);
INSERT INTO "edges" VALUES(1,54,27,0,15,0);
INSERT INTO "edges" VALUES(1,55,27,1,17,0);
INSERT INTO "edges" VALUES(1,56,28,0,7,0);
INSERT INTO "edges" VALUES(1,57,28,1,11,0);
INSERT INTO "edges" VALUES(1,58,29,0,7,0);
INSERT INTO "edges" VALUES(1,59,29,1,21,0);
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
INSERT INTO "experiments" VALUES('trained','63ac7ccd13d3f154596866172b263015e219b48e3e1cc9beab4d1a0a7c4e7671',0,'{}',1,'{"id": "trained", "graph": "g", "backbone": {"model": "fresh-tiny", "precision": "fp32"}, "task": {"kind": "file", "path": "/tmp/f1/q.tsv", "retrieved_nodes": 8, "sha256": "22d2c7513e5732d180a04b5b8964341c26122ac8a77385a8071001a7ed6455e3"}, "train": {"steps": 3, "batch_size": 4}, "arms": {"core": {"mechanism": "core", "layers": [3], "gate": 4.0, "warmup_steps": 30, "learning_rate": 0.01}, "rewired": {"like": "core", "control": "rewired"}}, "hypotheses": {"H1": {"arm": "core", "versus": "rewired"}, "H2": {"arm": "core", "versus": "core:off", "metric": "f1"}}}','{"id":"trained","title":"","supersedes":"","seeds":[0,1,2],"graph":"g","backbone":{"model":"fresh-tiny","revision":"built-in","precision":"fp32"},"features":{"model":"hashed","revision":"main"},"task":{"kind":"file","seed":0,"retrieved_nodes":8,"path":"/tmp/f1/q.tsv","separator":"|","encoding":"","sha256":"22d2c7513e5732d180a04b5b8964341c26122ac8a77385a8071001a7ed6455e3"},"train":{"steps":3,"batch_size":4,"learning_rate":0.001,"unfrozen_rate":0.1,"schedule":"constant","weight_decay":0.01,"clip":1.0},"arms":{"core":{"mechanism":"core","control":"none","channel":"","layers":[3],"positions":"answer","gate":4.0,"gate_ramp":0,"unfreeze":[],"whole_model":false,"model":"","revision":"main","text":null,"source":"","packs":true,"probes":["off","alone"],"train":{"steps":3,"batch_size":4,"learning_rate":0.01,"unfrozen_rate":0.1,"schedule":"constant","weight_decay":0.01,"clip":1.0},"options":{"hops":2,"warmup_steps":30,"warmup_batch_size":32}},"rewired":{"mechanism":"core","control":"rewired","channel":"","layers":[3],"positions":"answer","gate":4.0,"gate_ramp":0,"unfreeze":[],"whole_model":false,"model":"","revision":"main","text":null,"source":"","packs":true,"probes":["off","alone"],"train":{"steps":3,"batch_size":4,"learning_rate":0.01,"unfrozen_rate":0.1,"schedule":"constant","weight_decay":0.01,"clip":1.0},"options":{"hops":2,"warmup_steps":30,"warmup_batch_size":32}}},"hypotheses":{"H1":{"claim":"","arm":"core","versus":"rewired","test":"greater","metric":"accuracy","margin":0.05,"bound":null,"primary":true},"H2":{"claim":"","arm":"core","versus":"core:off","test":"greater","metric":"f1","margin":0.05,"bound":null,"primary":false}}}','0f232c417e2240e0211f54ab1ebed416bb87aa3dba566236ae1d0dc51e0ce036','bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','2027-01-04T12:45:45Z');
CREATE TABLE graphs (
    name TEXT PRIMARY KEY,
    snapshot INTEGER NOT NULL REFERENCES snapshots
);
INSERT INTO "graphs" VALUES('g',1);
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
INSERT INTO "jobs" VALUES(1,'trained','done',0,1,1,1,0.0,NULL,NULL,'[]',1.0,NULL,'2027-01-04T12:45:45Z','2027-01-04T12:45:45Z','2027-01-04T12:45:58Z');
CREATE TABLE kv (queue text not null, key text not null, value blob not null, primary key(queue, key));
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
INSERT INTO "metrics" VALUES(1,'gate/3',1,4.0);
INSERT INTO "metrics" VALUES(1,'gate/3',2,4.0);
INSERT INTO "metrics" VALUES(1,'gate/3',3,4.0);
INSERT INTO "metrics" VALUES(1,'grad_norm',1,8.28436493873596191406e-01);
INSERT INTO "metrics" VALUES(1,'grad_norm',2,9.3500995635986328125e-01);
INSERT INTO "metrics" VALUES(1,'grad_norm',3,7.84379720687866210937e-01);
INSERT INTO "metrics" VALUES(1,'loss',1,0.501990556716919);
INSERT INTO "metrics" VALUES(1,'loss',2,5.32725214958190917968e-01);
INSERT INTO "metrics" VALUES(1,'loss',3,5.04230976104736328125e-01);
INSERT INTO "metrics" VALUES(1,'node_loss',1,3.62992703914642333984e-01);
INSERT INTO "metrics" VALUES(1,'node_loss',2,3.16417813301086425781e-01);
INSERT INTO "metrics" VALUES(1,'node_loss',3,2.71063148975372314453e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',1,4.6494998931884765625e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',2,3.97163343429565429687e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',3,3.37974715232849121093e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',4,3.070026397705078125e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',5,2.79403829574584960937e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',6,2.51938891410827636718e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',7,2.26962900161743164062e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',8,2.17409944534301757812e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',9,2.08861541748046875e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',10,1.93288898468017578125e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',11,1.73319280147552490234e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',12,1.60647666454315185546e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',13,1.4955278635025024414e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',14,1.41826832294464111328e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',15,1.36422836780548095703e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',16,1.25141954421997070312e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',17,1.13084077835083);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',18,1.01764774322509765625e+00);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',19,9.30500209331512451171e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',20,8.36328744888305664062e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',21,0.768006443977356);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',22,6.93595111370086669921e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',23,6.05041980743408203125e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',24,5.51847755908966064453e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',25,5.10049343109130859375e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',26,4.72507208585739135742e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',27,4.55820798873901367187e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',28,4.33761000633239746093e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',29,4.18434321880340576171e-01);
INSERT INTO "metrics" VALUES(1,'warmup/node_loss',30,4.01647359132766723632e-01);
INSERT INTO "metrics" VALUES(2,'gate/3',1,4.0);
INSERT INTO "metrics" VALUES(2,'gate/3',2,4.0);
INSERT INTO "metrics" VALUES(2,'gate/3',3,4.0);
INSERT INTO "metrics" VALUES(2,'grad_norm',1,1.37909746170043945312e+00);
INSERT INTO "metrics" VALUES(2,'grad_norm',2,3.44785666465759277343e+00);
INSERT INTO "metrics" VALUES(2,'grad_norm',3,9.23409175872802734375e+00);
INSERT INTO "metrics" VALUES(2,'loss',1,6.10466659069061279296e-01);
INSERT INTO "metrics" VALUES(2,'loss',2,5.7264620065689086914e-01);
INSERT INTO "metrics" VALUES(2,'loss',3,6.6969972848892211914e-01);
INSERT INTO "metrics" VALUES(2,'node_loss',1,4.07043099403381347656e-01);
INSERT INTO "metrics" VALUES(2,'node_loss',2,4.78923529386520385742e-01);
INSERT INTO "metrics" VALUES(2,'node_loss',3,6.67160511016845703125e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',1,4.346950531005859375e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',2,3.8575592041015625e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',3,3.58050942420959472656e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',4,3.22466230392456054687e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',5,2.87257027626037597656e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',6,2.65782499313354492187e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',7,2.50286650657653808593e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',8,2.22027254104614257812e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',9,2.04243016242980957031e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',10,1.8353277444839477539e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',11,1.75094485282897949218e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',12,1.58595383167266845703e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',13,1.43860971927642822265e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',14,1.26908457279205322265e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',15,1.14749813079833984375e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',16,1.06533455848693847656e+00);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',17,9.80522334575653076171e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',18,0.897086501121521);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',19,8.41380476951599121093e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',20,7.53905117511749267578e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',21,6.92917704582214355468e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',22,6.37485623359680175781e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',23,0.613980770111084);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',24,0.563865602016449);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',25,5.18950223922729492187e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',26,5.06493687629699707031e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',27,4.73821878433227539062e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',28,4.50931340456008911132e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',29,4.52556788921356201171e-01);
INSERT INTO "metrics" VALUES(2,'warmup/node_loss',30,4.36092376708984375e-01);
INSERT INTO "metrics" VALUES(3,'gate/3',1,4.0);
INSERT INTO "metrics" VALUES(3,'gate/3',2,4.0);
INSERT INTO "metrics" VALUES(3,'gate/3',3,4.0);
INSERT INTO "metrics" VALUES(3,'grad_norm',1,6.8867969512939453125e-01);
INSERT INTO "metrics" VALUES(3,'grad_norm',2,3.68868041038513183593e+00);
INSERT INTO "metrics" VALUES(3,'grad_norm',3,2.43073272705078125e+00);
INSERT INTO "metrics" VALUES(3,'loss',1,6.05187654495239257812e-01);
INSERT INTO "metrics" VALUES(3,'loss',2,5.68773686885833740234e-01);
INSERT INTO "metrics" VALUES(3,'loss',3,4.7882944345474243164e-01);
INSERT INTO "metrics" VALUES(3,'node_loss',1,3.9406350255012512207e-01);
INSERT INTO "metrics" VALUES(3,'node_loss',2,4.6739539504051208496e-01);
INSERT INTO "metrics" VALUES(3,'node_loss',3,3.62914830446243286132e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',1,4.57015943527221679687e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',2,3.80173540115356445312e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',3,3.55878686904907226562e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',4,3.14987254142761230468e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',5,2.89648127555847167968e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',6,2.64062762260437);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',7,2.42029523849487304687e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',8,2.28240919113159179687e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',9,2.08270406723022460937e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',10,1.90728402137756347656e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',11,1.76603007316589355468e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',12,1.63210630416870117187e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',13,1.48517024517059326171e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',14,1.30004823207855224609e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',15,1.17874217033386230468e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',16,1.04846262931823730468e+00);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',17,0.952510416507721);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',18,8.50998282432556152343e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',19,7.80296921730041503906e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',20,7.18038201332092285156e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',21,6.57717108726501464843e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',22,6.21021866798400878906e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',23,5.71264088153839111328e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',24,0.544029951095581);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',25,5.1726436614990234375e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',26,4.92519587278366088867e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',27,4.91284757852554321289e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',28,4.68935191631317138671e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',29,4.63141262531280517578e-01);
INSERT INTO "metrics" VALUES(3,'warmup/node_loss',30,4.57060158252716064453e-01);
INSERT INTO "metrics" VALUES(4,'gate/3',1,4.0);
INSERT INTO "metrics" VALUES(4,'gate/3',2,4.0);
INSERT INTO "metrics" VALUES(4,'gate/3',3,4.0);
INSERT INTO "metrics" VALUES(4,'grad_norm',1,3.58322262763977050781e+00);
INSERT INTO "metrics" VALUES(4,'grad_norm',2,7.33348178863525390625e+00);
INSERT INTO "metrics" VALUES(4,'grad_norm',3,8.40793895721435546875e+00);
INSERT INTO "metrics" VALUES(4,'loss',1,1.0601278543472290039e+00);
INSERT INTO "metrics" VALUES(4,'loss',2,2.07920932769775390625e+00);
INSERT INTO "metrics" VALUES(4,'loss',3,1.08244812488555908203e+00);
INSERT INTO "metrics" VALUES(4,'node_loss',1,2.36432981491088867187e+00);
INSERT INTO "metrics" VALUES(4,'node_loss',2,3.50643801689147949218e+00);
INSERT INTO "metrics" VALUES(4,'node_loss',3,2.61645412445068359375e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',1,5.72664499282836914062e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',2,6.20173406600952148437e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',3,5.55557680130004882812e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',4,5.72052001953125);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',5,5.26110696792602539062e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',6,5.18621587753295898437e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',7,5.29062557220459);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',8,4.92539119720459);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',9,5.07081127166748046875e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',10,4.88817501068115234375e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',11,4.45354366302490234375e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',12,4.28239917755126953125e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',13,4.4137592315673828125e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',14,4.38164281845092773437e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',15,4.07172727584838867187e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',16,4.000896453857421875e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',17,3.86383318901062);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',18,3.62233233451843261718e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',19,3.69679737091064453125e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',20,3.71944856643676757812e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',21,3.63719391822814941406e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',22,3.5340518951416015625e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',23,3.39169001579284667968e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',24,3.404956817626953125e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',25,3.46432971954345703125e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',26,3.37980437278747558593e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',27,3.45084071159362792968e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',28,3.34473657608032226562e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',29,3.31509518623352050781e+00);
INSERT INTO "metrics" VALUES(4,'warmup/node_loss',30,3.19454121589660644531e+00);
INSERT INTO "metrics" VALUES(5,'gate/3',1,4.0);
INSERT INTO "metrics" VALUES(5,'gate/3',2,4.0);
INSERT INTO "metrics" VALUES(5,'gate/3',3,4.0);
INSERT INTO "metrics" VALUES(5,'grad_norm',1,6.02867746353149414062e+00);
INSERT INTO "metrics" VALUES(5,'grad_norm',2,1.3238781929016113281e+01);
INSERT INTO "metrics" VALUES(5,'grad_norm',3,4.42243528366088867187e+00);
INSERT INTO "metrics" VALUES(5,'loss',1,2.07705378532409667968e+00);
INSERT INTO "metrics" VALUES(5,'loss',2,1.18978583812713623046e+00);
INSERT INTO "metrics" VALUES(5,'loss',3,2.03779697418212890625e+00);
INSERT INTO "metrics" VALUES(5,'node_loss',1,4.34899139404296875e+00);
INSERT INTO "metrics" VALUES(5,'node_loss',2,3.09488129615783691406e+00);
INSERT INTO "metrics" VALUES(5,'node_loss',3,4.701473236083984375e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',1,8.31136703491211);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',2,7.67739772796630859375e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',3,7.53259038925170898437e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',4,6.66282892227172851562e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',5,6.94663238525390625e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',6,6.76564741134643554687e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',7,5.96488428115844726562e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',8,6.3101959228515625e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',9,5.91780519485473632812e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',10,5.63822317123413085937e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',11,5.16613149642944335937e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',12,4.92185831069946289062e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',13,4.45805597305297851562e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',14,4.76138830184936523437e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',15,4.475841522216796875e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',16,4.35720682144165);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',17,4.18360757827758789062e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',18,4.26060628890991210937e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',19,3.996318817138671875e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',20,3.99880433082580566406e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',21,3.68240308761596679687e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',22,3.90562462806701660156e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',23,3.72358870506286621093e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',24,3.82741379737854);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',25,3.7755126953125);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',26,3.71739721298217773437e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',27,3.67610931396484375e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',28,3.70891809463500976562e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',29,3.73513317108154296875e+00);
INSERT INTO "metrics" VALUES(5,'warmup/node_loss',30,3.73965597152709960937e+00);
INSERT INTO "metrics" VALUES(6,'gate/3',1,4.0);
INSERT INTO "metrics" VALUES(6,'gate/3',2,4.0);
INSERT INTO "metrics" VALUES(6,'gate/3',3,4.0);
INSERT INTO "metrics" VALUES(6,'grad_norm',1,5.28097248077392578125e+00);
INSERT INTO "metrics" VALUES(6,'grad_norm',2,3.54272294044494628906e+00);
INSERT INTO "metrics" VALUES(6,'grad_norm',3,1.9346500396728515625e+01);
INSERT INTO "metrics" VALUES(6,'loss',1,2.00451421737670898437e+00);
INSERT INTO "metrics" VALUES(6,'loss',2,2.27699637413024902343e+00);
INSERT INTO "metrics" VALUES(6,'loss',3,1.27370750904083251953e+00);
INSERT INTO "metrics" VALUES(6,'node_loss',1,3.47868275642395);
INSERT INTO "metrics" VALUES(6,'node_loss',2,4.83603000640869140625e+00);
INSERT INTO "metrics" VALUES(6,'node_loss',3,3.96087932586669921875e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',1,8.07496452331543);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',2,7.910816192626953125e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',3,7.90695858001709);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',4,7.34120845794677734375e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',5,6.94474267959594726562e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',6,6.71680355072021484375e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',7,6.37182140350341796875e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',8,5.77895975112915);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',9,5.80798006057739257812e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',10,5.79898166656494140625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',11,5.37296199798584);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',12,5.12079858779907226562e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',13,5.10408639907836914062e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',14,5.06271028518676757812e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',15,4.691745758056640625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',16,4.57751560211181640625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',17,4.46758937835693359375e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',18,4.402538299560546875e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',19,4.3376617431640625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',20,4.18895769119262695312e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',21,4.07849788665771484375e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',22,3.925174713134765625e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',23,3.98597764968872070312e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',24,3.98438501358032226562e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',25,3.89368486404418945312e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',26,3.84735894203186035156e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',27,3.66018915176391601562e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',28,3.652355194091796875e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',29,3.76139187812805175781e+00);
INSERT INTO "metrics" VALUES(6,'warmup/node_loss',30,3.62530040740966796875e+00);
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
INSERT INTO "nodes" VALUES(1,0,'ba','ba','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,1,'be','be','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,2,'bi','bi','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,3,'bo','bo','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,4,'bu','bu','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,5,'by','by','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,6,'ca','ca','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,7,'ce','ce','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,8,'ci','ci','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,9,'co','co','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,10,'cu','cu','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,11,'cy','cy','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,12,'da','da','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,13,'de','de','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,14,'di','di','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,15,'do','do','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,16,'du','du','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,17,'dy','dy','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,18,'fa','fa','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,19,'fe','fe','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,20,'fi','fi','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,21,'fo','fo','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,22,'fu','fu','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,23,'fy','fy','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,24,'ga','ga','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,25,'ge','ge','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,26,'gi','gi','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,27,'go','go','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,28,'gu','gu','node','','','','','established','[]','["imported"]','[]','{}','{}');
INSERT INTO "nodes" VALUES(1,29,'gy','gy','node','','','','','established','[]','["imported"]','[]','{}','{}');
CREATE TABLE packs (
    id INTEGER PRIMARY KEY,
    checkpoint TEXT,  -- a file in the checkpoints folder beside the database; the last holds the trained weights
    warmup_step INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0  -- a pack that has failed goes last, so that the others get their results
);
INSERT INTO "packs" VALUES(1,'pack-1-0ae5b52288f4bda7.safetensors',30,3,0);
CREATE TABLE pause (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    since TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE TABLE question_sets (
    hash TEXT PRIMARY KEY,
    summary TEXT NOT NULL  -- JSON: chance, coverage and shortcut scores
);
INSERT INTO "question_sets" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','{"file": {"questions": 26, "linked": 26, "answers": 26, "answers_that_are_nodes": 26, "overlap": {"train and dev": {"questions": 0, "sources": 0}, "train and test": {"questions": 0, "sources": 0}, "dev and test": {"questions": 0, "sources": 0}}}}');
CREATE TABLE questions (
    question_set TEXT NOT NULL,  -- its row in question_sets is written last
    split TEXT NOT NULL CHECK (split IN ('train', 'dev', 'test')),
    item INTEGER NOT NULL,
    body TEXT NOT NULL,  -- JSON
    PRIMARY KEY (question_set, split, item)
) WITHOUT ROWID;
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','dev',0,'{"answer":0,"free":true,"hidden":[],"option_nodes":[25],"options":["ge"],"path":[],"source":12,"tags":[],"text":"Question: What does \"da\" eat?\nAnswer:","topics":[],"true_nodes":[25]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','dev',1,'{"answer":0,"free":true,"hidden":[],"option_nodes":[25],"options":["ge"],"path":[],"source":12,"tags":[],"text":"Question: What does \"da\" own?\nAnswer:","topics":[],"true_nodes":[25]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','dev',2,'{"answer":0,"free":true,"hidden":[],"option_nodes":[25],"options":["ge"],"path":[],"source":2,"tags":[],"text":"Question: What does \"bi\" eat?\nAnswer:","topics":[],"true_nodes":[25]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','dev',3,'{"answer":0,"free":true,"hidden":[],"option_nodes":[3],"options":["bo"],"path":[],"source":2,"tags":[],"text":"Question: What does \"bi\" own?\nAnswer:","topics":[],"true_nodes":[3]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','test',0,'{"answer":0,"free":true,"hidden":[],"option_nodes":[5],"options":["by"],"path":[],"source":0,"tags":[],"text":"Question: What does \"ba\" eat?\nAnswer:","topics":[],"true_nodes":[5]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','test',1,'{"answer":0,"free":true,"hidden":[],"option_nodes":[19],"options":["fe"],"path":[],"source":0,"tags":[],"text":"Question: What does \"ba\" own?\nAnswer:","topics":[],"true_nodes":[19]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','test',2,'{"answer":0,"free":true,"hidden":[],"option_nodes":[14],"options":["di"],"path":[],"source":11,"tags":[],"text":"Question: What does \"cy\" eat?\nAnswer:","topics":[],"true_nodes":[14]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','test',3,'{"answer":0,"free":true,"hidden":[],"option_nodes":[20],"options":["fi"],"path":[],"source":11,"tags":[],"text":"Question: What does \"cy\" own?\nAnswer:","topics":[],"true_nodes":[20]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',0,'{"answer":0,"free":true,"hidden":[],"option_nodes":[21],"options":["fo"],"path":[],"source":6,"tags":[],"text":"Question: What does \"ca\" eat?\nAnswer:","topics":[],"true_nodes":[21]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',1,'{"answer":0,"free":true,"hidden":[],"option_nodes":[13],"options":["de"],"path":[],"source":6,"tags":[],"text":"Question: What does \"ca\" own?\nAnswer:","topics":[],"true_nodes":[13]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',2,'{"answer":0,"free":true,"hidden":[],"option_nodes":[16],"options":["du"],"path":[],"source":4,"tags":[],"text":"Question: What does \"bu\" eat?\nAnswer:","topics":[],"true_nodes":[16]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',3,'{"answer":0,"free":true,"hidden":[],"option_nodes":[25],"options":["ge"],"path":[],"source":4,"tags":[],"text":"Question: What does \"bu\" own?\nAnswer:","topics":[],"true_nodes":[25]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',4,'{"answer":0,"free":true,"hidden":[],"option_nodes":[3],"options":["bo"],"path":[],"source":8,"tags":[],"text":"Question: What does \"ci\" eat?\nAnswer:","topics":[],"true_nodes":[3]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',5,'{"answer":0,"free":true,"hidden":[],"option_nodes":[16],"options":["du"],"path":[],"source":8,"tags":[],"text":"Question: What does \"ci\" own?\nAnswer:","topics":[],"true_nodes":[16]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',6,'{"answer":0,"free":true,"hidden":[],"option_nodes":[26],"options":["gi"],"path":[],"source":7,"tags":[],"text":"Question: What does \"ce\" eat?\nAnswer:","topics":[],"true_nodes":[26]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',7,'{"answer":0,"free":true,"hidden":[],"option_nodes":[6],"options":["ca"],"path":[],"source":7,"tags":[],"text":"Question: What does \"ce\" own?\nAnswer:","topics":[],"true_nodes":[6]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',8,'{"answer":0,"free":true,"hidden":[],"option_nodes":[9],"options":["co"],"path":[],"source":3,"tags":[],"text":"Question: What does \"bo\" eat?\nAnswer:","topics":[],"true_nodes":[9]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',9,'{"answer":0,"free":true,"hidden":[],"option_nodes":[4],"options":["bu"],"path":[],"source":3,"tags":[],"text":"Question: What does \"bo\" own?\nAnswer:","topics":[],"true_nodes":[4]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',10,'{"answer":0,"free":true,"hidden":[],"option_nodes":[15],"options":["do"],"path":[],"source":5,"tags":[],"text":"Question: What does \"by\" eat?\nAnswer:","topics":[],"true_nodes":[15]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',11,'{"answer":0,"free":true,"hidden":[],"option_nodes":[16],"options":["du"],"path":[],"source":5,"tags":[],"text":"Question: What does \"by\" own?\nAnswer:","topics":[],"true_nodes":[16]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',12,'{"answer":0,"free":true,"hidden":[],"option_nodes":[0],"options":["ba"],"path":[],"source":9,"tags":[],"text":"Question: What does \"co\" eat?\nAnswer:","topics":[],"true_nodes":[0]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',13,'{"answer":0,"free":true,"hidden":[],"option_nodes":[29],"options":["gy"],"path":[],"source":9,"tags":[],"text":"Question: What does \"co\" own?\nAnswer:","topics":[],"true_nodes":[29]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',14,'{"answer":0,"free":true,"hidden":[],"option_nodes":[27],"options":["go"],"path":[],"source":10,"tags":[],"text":"Question: What does \"cu\" eat?\nAnswer:","topics":[],"true_nodes":[27]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',15,'{"answer":0,"free":true,"hidden":[],"option_nodes":[13],"options":["de"],"path":[],"source":10,"tags":[],"text":"Question: What does \"cu\" own?\nAnswer:","topics":[],"true_nodes":[13]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',16,'{"answer":0,"free":true,"hidden":[],"option_nodes":[28],"options":["gu"],"path":[],"source":1,"tags":[],"text":"Question: What does \"be\" eat?\nAnswer:","topics":[],"true_nodes":[28]}');
INSERT INTO "questions" VALUES('bbc9f14d441f34479952f2db10f10cdbbbd26d6e28f82eed2a61421d73d03a30','train',17,'{"answer":0,"free":true,"hidden":[],"option_nodes":[26],"options":["gi"],"path":[],"source":1,"tags":[],"text":"Question: What does \"be\" own?\nAnswer:","topics":[],"true_nodes":[26]}');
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
INSERT INTO "relations" VALUES(1,0,'eats','is eaten by','[]','[]',0,0);
INSERT INTO "relations" VALUES(1,1,'owns','is owned by','[]','[]',0,0);
CREATE TABLE results (
    run INTEGER NOT NULL REFERENCES runs,
    probe TEXT NOT NULL,
    metric TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (run, probe, metric)
) WITHOUT ROWID;
INSERT INTO "results" VALUES(1,'','accuracy',1.0);
INSERT INTO "results" VALUES(1,'','f1',1.0);
INSERT INTO "results" VALUES(1,'','gate',4.0);
INSERT INTO "results" VALUES(1,'','loss',5.47750592231750488281e-01);
INSERT INTO "results" VALUES(1,'','parameters',4999.0);
INSERT INTO "results" VALUES(1,'','prompt_tokens',37.0);
INSERT INTO "results" VALUES(1,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(1,'','train_loss',5.04230976104736328125e-01);
INSERT INTO "results" VALUES(1,'','weight_norm',9.9912471771240234375e+00);
INSERT INTO "results" VALUES(1,'alone','accuracy',1.0);
INSERT INTO "results" VALUES(1,'alone','f1',1.0);
INSERT INTO "results" VALUES(1,'off','accuracy',0.0);
INSERT INTO "results" VALUES(1,'off','f1',0.0);
INSERT INTO "results" VALUES(1,'off','loss',5.7738062143325805664e+00);
INSERT INTO "results" VALUES(2,'','accuracy',1.0);
INSERT INTO "results" VALUES(2,'','f1',1.0);
INSERT INTO "results" VALUES(2,'','gate',4.0);
INSERT INTO "results" VALUES(2,'','loss',5.4550488293170928955e-01);
INSERT INTO "results" VALUES(2,'','parameters',4999.0);
INSERT INTO "results" VALUES(2,'','prompt_tokens',37.0);
INSERT INTO "results" VALUES(2,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(2,'','train_loss',6.6969972848892211914e-01);
INSERT INTO "results" VALUES(2,'','weight_norm',9.89249515533447265625e+00);
INSERT INTO "results" VALUES(2,'alone','accuracy',1.0);
INSERT INTO "results" VALUES(2,'alone','f1',1.0);
INSERT INTO "results" VALUES(2,'off','accuracy',0.0);
INSERT INTO "results" VALUES(2,'off','f1',0.0);
INSERT INTO "results" VALUES(2,'off','loss',5.7738062143325805664e+00);
INSERT INTO "results" VALUES(3,'','accuracy',1.0);
INSERT INTO "results" VALUES(3,'','f1',1.0);
INSERT INTO "results" VALUES(3,'','gate',4.0);
INSERT INTO "results" VALUES(3,'','loss',5.43846726417541503906e-01);
INSERT INTO "results" VALUES(3,'','parameters',4999.0);
INSERT INTO "results" VALUES(3,'','prompt_tokens',37.0);
INSERT INTO "results" VALUES(3,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(3,'','train_loss',4.7882944345474243164e-01);
INSERT INTO "results" VALUES(3,'','weight_norm',9.9564800262451171875e+00);
INSERT INTO "results" VALUES(3,'alone','accuracy',1.0);
INSERT INTO "results" VALUES(3,'alone','f1',1.0);
INSERT INTO "results" VALUES(3,'off','accuracy',0.0);
INSERT INTO "results" VALUES(3,'off','f1',0.0);
INSERT INTO "results" VALUES(3,'off','loss',5.7738062143325805664e+00);
INSERT INTO "results" VALUES(4,'','accuracy',0.25);
INSERT INTO "results" VALUES(4,'','f1',0.25);
INSERT INTO "results" VALUES(4,'','gate',4.0);
INSERT INTO "results" VALUES(4,'','loss',2.01568898558616638183e+00);
INSERT INTO "results" VALUES(4,'','parameters',4999.0);
INSERT INTO "results" VALUES(4,'','prompt_tokens',37.0);
INSERT INTO "results" VALUES(4,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(4,'','train_loss',1.08244812488555908203e+00);
INSERT INTO "results" VALUES(4,'','weight_norm',9.5568208694458);
INSERT INTO "results" VALUES(4,'alone','accuracy',0.25);
INSERT INTO "results" VALUES(4,'alone','f1',0.25);
INSERT INTO "results" VALUES(4,'off','accuracy',0.0);
INSERT INTO "results" VALUES(4,'off','f1',0.0);
INSERT INTO "results" VALUES(4,'off','loss',5.7738062143325805664e+00);
INSERT INTO "results" VALUES(5,'','accuracy',0.25);
INSERT INTO "results" VALUES(5,'','f1',0.25);
INSERT INTO "results" VALUES(5,'','gate',4.0);
INSERT INTO "results" VALUES(5,'','loss',1.52755856513977050781e+00);
INSERT INTO "results" VALUES(5,'','parameters',4999.0);
INSERT INTO "results" VALUES(5,'','prompt_tokens',37.0);
INSERT INTO "results" VALUES(5,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(5,'','train_loss',2.03779697418212890625e+00);
INSERT INTO "results" VALUES(5,'','weight_norm',9.65198516845703125e+00);
INSERT INTO "results" VALUES(5,'alone','accuracy',0.25);
INSERT INTO "results" VALUES(5,'alone','f1',0.25);
INSERT INTO "results" VALUES(5,'off','accuracy',0.0);
INSERT INTO "results" VALUES(5,'off','f1',0.0);
INSERT INTO "results" VALUES(5,'off','loss',5.7738062143325805664e+00);
INSERT INTO "results" VALUES(6,'','accuracy',0.25);
INSERT INTO "results" VALUES(6,'','f1',0.25);
INSERT INTO "results" VALUES(6,'','gate',4.0);
INSERT INTO "results" VALUES(6,'','loss',1.52395656704902648925e+00);
INSERT INTO "results" VALUES(6,'','parameters',4999.0);
INSERT INTO "results" VALUES(6,'','prompt_tokens',37.0);
INSERT INTO "results" VALUES(6,'','skipped_steps',0.0);
INSERT INTO "results" VALUES(6,'','train_loss',1.27370750904083251953e+00);
INSERT INTO "results" VALUES(6,'','weight_norm',9.53611946105957);
INSERT INTO "results" VALUES(6,'alone','accuracy',0.25);
INSERT INTO "results" VALUES(6,'alone','f1',0.25);
INSERT INTO "results" VALUES(6,'off','accuracy',0.0);
INSERT INTO "results" VALUES(6,'off','f1',0.0);
INSERT INTO "results" VALUES(6,'off','loss',5.7738062143325805664e+00);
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
INSERT INTO "runs" VALUES(1,'trained','core',0,'3a90dbe34dbbe3a0e470133aa881702c2e1f1ba6d9303d59aafeb115913ffa4f',1,NULL,'done','{"device": "CPU (x86_64, 2 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "6f496dc6aec612ef1d20e158d2950ae6f25d8bf2", "dirty": false, "fingerprint": "e3d769ea597ecce2"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-04T12:45:57Z');
INSERT INTO "runs" VALUES(2,'trained','core',1,'97cd574030dedf8130b18b2bba7f3497dad2e18feca5523ee5b0990eae07d33f',1,NULL,'done','{"device": "CPU (x86_64, 2 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "6f496dc6aec612ef1d20e158d2950ae6f25d8bf2", "dirty": false, "fingerprint": "e3d769ea597ecce2"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-04T12:45:58Z');
INSERT INTO "runs" VALUES(3,'trained','core',2,'19cbc946ce724ac07fc4cdf4faf27aa9018ebe0b8cf181e37f6f0c09e9b97e6b',1,NULL,'done','{"device": "CPU (x86_64, 2 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "6f496dc6aec612ef1d20e158d2950ae6f25d8bf2", "dirty": false, "fingerprint": "e3d769ea597ecce2"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-04T12:45:58Z');
INSERT INTO "runs" VALUES(4,'trained','rewired',0,'c1c61b546e59968631bff3cbed9f9c2589a2303a4b44a0b0ad53a8f75996ca9e',1,NULL,'done','{"device": "CPU (x86_64, 2 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "6f496dc6aec612ef1d20e158d2950ae6f25d8bf2", "dirty": false, "fingerprint": "e3d769ea597ecce2"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-04T12:45:58Z');
INSERT INTO "runs" VALUES(5,'trained','rewired',1,'c9b8a699c91a3458d9882aef33bdbda87b7f63e940cfeb82c2de33db10b2a09c',1,NULL,'done','{"device": "CPU (x86_64, 2 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "6f496dc6aec612ef1d20e158d2950ae6f25d8bf2", "dirty": false, "fingerprint": "e3d769ea597ecce2"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-04T12:45:58Z');
INSERT INTO "runs" VALUES(6,'trained','rewired',2,'638beb2557ff7516cdfa4bf8b7faca3fab3a8713bcc745864c684409708e0743',1,NULL,'done','{"device": "CPU (x86_64, 2 threads)", "precision": "fp32", "code": {"version": "0.1.0", "commit": "6f496dc6aec612ef1d20e158d2950ae6f25d8bf2", "dirty": false, "fingerprint": "e3d769ea597ecce2"}, "libraries": {"python": "3.11.7", "torch": "2.13.0+cpu", "transformers": "5.27.1", "sentence-transformers": "6.3.0", "numpy": "2.4.6"}}','2027-01-04T12:45:58Z');
CREATE TABLE schedule (id integer not null primary key, queue text not null, data blob not null, timestamp real not null);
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
INSERT INTO "scores" VALUES(1,'',0,0,0,5.29767513275146484375e-01,'[-2.1190694868564606]','by');
INSERT INTO "scores" VALUES(1,'',1,0,0,6.37664914131164550781e-01,'[-2.5506593585014343]','fe');
INSERT INTO "scores" VALUES(1,'',2,0,0,4.58806693553924560546e-01,'[-1.8352272808551788]','di');
INSERT INTO "scores" VALUES(1,'',3,0,0,5.64763247966766357421e-01,'[-2.259052127599716]','fi');
INSERT INTO "scores" VALUES(1,'alone',0,0,0,NULL,'[1.4645739793777466]','by');
INSERT INTO "scores" VALUES(1,'alone',1,0,0,NULL,'[1.2200472354888916]','fe');
INSERT INTO "scores" VALUES(1,'alone',2,0,0,NULL,'[1.4609209299087524]','di');
INSERT INTO "scores" VALUES(1,'alone',3,0,0,NULL,'[1.4381366968154907]','fi');
INSERT INTO "scores" VALUES(1,'off',0,0,1,5.68236684799194335937e+00,'[-20.9771625995636]','&j��"');
INSERT INTO "scores" VALUES(1,'off',1,0,1,6.25607776641845703125e+00,'[-21.93968939781189]','&jj��');
INSERT INTO "scores" VALUES(1,'off',2,0,1,5.7186603546142578125e+00,'[-21.506134271621704]','&j��');
INSERT INTO "scores" VALUES(1,'off',3,0,1,5.4381198883056640625e+00,'[-22.779783248901367]','jjj"�');
INSERT INTO "scores" VALUES(2,'',0,0,0,5.40371477603912353515e-01,'[-2.161485582590103]','by');
INSERT INTO "scores" VALUES(2,'',1,0,0,6.25433862209320068359e-01,'[-2.5017356276512146]','fe');
INSERT INTO "scores" VALUES(2,'',2,0,0,4.63530302047729492187e-01,'[-1.8541207909584045]','di');
INSERT INTO "scores" VALUES(2,'',3,0,0,5.5268388986587524414e-01,'[-2.2107359766960144]','fi');
INSERT INTO "scores" VALUES(2,'alone',0,0,0,NULL,'[1.419461727142334]','by');
INSERT INTO "scores" VALUES(2,'alone',1,0,0,NULL,'[1.1088297367095947]','fe');
INSERT INTO "scores" VALUES(2,'alone',2,0,0,NULL,'[1.4107273817062378]','di');
INSERT INTO "scores" VALUES(2,'alone',3,0,0,NULL,'[1.3294938802719116]','fi');
INSERT INTO "scores" VALUES(2,'off',0,0,1,5.68236684799194335937e+00,'[-20.9771625995636]','&j��"');
INSERT INTO "scores" VALUES(2,'off',1,0,1,6.25607776641845703125e+00,'[-21.93968939781189]','&jj��');
INSERT INTO "scores" VALUES(2,'off',2,0,1,5.7186603546142578125e+00,'[-21.506134271621704]','&j��');
INSERT INTO "scores" VALUES(2,'off',3,0,1,5.4381198883056640625e+00,'[-22.779783248901367]','jjj"�');
INSERT INTO "scores" VALUES(3,'',0,0,0,5.37968754768371582031e-01,'[-2.151875227689743]','by');
INSERT INTO "scores" VALUES(3,'',1,0,0,6.27538204193115234375e-01,'[-2.5101521611213684]','fe');
INSERT INTO "scores" VALUES(3,'',2,0,0,4.59947943687438964843e-01,'[-1.839791864156723]','di');
INSERT INTO "scores" VALUES(3,'',3,0,0,5.49932003021240234375e-01,'[-2.1997280716896057]','fi');
INSERT INTO "scores" VALUES(3,'alone',0,0,0,NULL,'[1.4239864349365234]','by');
INSERT INTO "scores" VALUES(3,'alone',1,0,0,NULL,'[1.0524406433105469]','fe');
INSERT INTO "scores" VALUES(3,'alone',2,0,0,NULL,'[1.3520389795303345]','di');
INSERT INTO "scores" VALUES(3,'alone',3,0,0,NULL,'[1.2423871755599976]','fi');
INSERT INTO "scores" VALUES(3,'off',0,0,1,5.68236684799194335937e+00,'[-20.9771625995636]','&j��"');
INSERT INTO "scores" VALUES(3,'off',1,0,1,6.25607776641845703125e+00,'[-21.93968939781189]','&jj��');
INSERT INTO "scores" VALUES(3,'off',2,0,1,5.7186603546142578125e+00,'[-21.506134271621704]','&j��');
INSERT INTO "scores" VALUES(3,'off',3,0,1,5.4381198883056640625e+00,'[-22.779783248901367]','jjj"�');
INSERT INTO "scores" VALUES(4,'',0,0,0,9.95750665664672851562e-01,'[-3.9830020666122437]','by');
INSERT INTO "scores" VALUES(4,'',1,0,1,1.63999521732330322265e+00,'[-3.8297752141952515]','by');
INSERT INTO "scores" VALUES(4,'',2,0,1,3.19554471969604492187e+00,'[-3.6522030234336853]','cy');
INSERT INTO "scores" VALUES(4,'',3,0,1,2.23146533966064453125e+00,'[-3.7732627391815186]','cy');
INSERT INTO "scores" VALUES(4,'alone',0,0,1,NULL,'[0.09558701515197754]','fe');
INSERT INTO "scores" VALUES(4,'alone',1,0,0,NULL,'[0.20057344436645508]','fe');
INSERT INTO "scores" VALUES(4,'alone',2,0,1,NULL,'[0.061695098876953125]','fo');
INSERT INTO "scores" VALUES(4,'alone',3,0,1,NULL,'[0.20998799800872803]','fo');
INSERT INTO "scores" VALUES(4,'off',0,0,1,5.68236684799194335937e+00,'[-20.9771625995636]','&j��"');
INSERT INTO "scores" VALUES(4,'off',1,0,1,6.25607776641845703125e+00,'[-21.93968939781189]','&jj��');
INSERT INTO "scores" VALUES(4,'off',2,0,1,5.7186603546142578125e+00,'[-21.506134271621704]','&j��');
INSERT INTO "scores" VALUES(4,'off',3,0,1,5.4381198883056640625e+00,'[-22.779783248901367]','jjj"�');
INSERT INTO "scores" VALUES(5,'',0,0,1,1.12569844722747802734e+00,'[-5.274541795253754]','du');
INSERT INTO "scores" VALUES(5,'',1,0,1,2.03264760971069335937e+00,'[-5.478208124637604]','du');
INSERT INTO "scores" VALUES(5,'',2,0,0,1.20505619049072265625e+00,'[-4.820224344730377]','di');
INSERT INTO "scores" VALUES(5,'',3,0,1,1.74683201313018798828e+00,'[-4.813780426979065]','di');
INSERT INTO "scores" VALUES(5,'alone',0,0,0,NULL,'[-0.1349942684173584]','by');
INSERT INTO "scores" VALUES(5,'alone',1,0,1,NULL,'[-0.14581263065338135]','by');
INSERT INTO "scores" VALUES(5,'alone',2,0,1,NULL,'[-1.40433669090271]','cy');
INSERT INTO "scores" VALUES(5,'alone',3,0,1,NULL,'[-1.4478542804718018]','cy');
INSERT INTO "scores" VALUES(5,'off',0,0,1,5.68236684799194335937e+00,'[-20.9771625995636]','&j��"');
INSERT INTO "scores" VALUES(5,'off',1,0,1,6.25607776641845703125e+00,'[-21.93968939781189]','&jj��');
INSERT INTO "scores" VALUES(5,'off',2,0,1,5.7186603546142578125e+00,'[-21.506134271621704]','&j��');
INSERT INTO "scores" VALUES(5,'off',3,0,1,5.4381198883056640625e+00,'[-22.779783248901367]','jjj"�');
INSERT INTO "scores" VALUES(6,'',0,0,1,1.41875374317169189453e+00,'[-4.9523539543151855]','du');
INSERT INTO "scores" VALUES(6,'',1,0,1,1.66436481475830078125e+00,'[-5.0096476674079895]','du');
INSERT INTO "scores" VALUES(6,'',2,0,0,1.28239464759826660156e+00,'[-5.129579544067383]','di');
INSERT INTO "scores" VALUES(6,'',3,0,1,1.73031306266784667968e+00,'[-5.124879717826843]','di');
INSERT INTO "scores" VALUES(6,'alone',0,0,1,NULL,'[-0.48741161823272705]','fe');
INSERT INTO "scores" VALUES(6,'alone',1,0,0,NULL,'[-0.48560869693756104]','fe');
INSERT INTO "scores" VALUES(6,'alone',2,0,1,NULL,'[-0.6364016532897949]','gu');
INSERT INTO "scores" VALUES(6,'alone',3,0,1,NULL,'[-0.6243798732757568]','gu');
INSERT INTO "scores" VALUES(6,'off',0,0,1,5.68236684799194335937e+00,'[-20.9771625995636]','&j��"');
INSERT INTO "scores" VALUES(6,'off',1,0,1,6.25607776641845703125e+00,'[-21.93968939781189]','&jj��');
INSERT INTO "scores" VALUES(6,'off',2,0,1,5.7186603546142578125e+00,'[-21.506134271621704]','&j��');
INSERT INTO "scores" VALUES(6,'off',3,0,1,5.4381198883056640625e+00,'[-22.779783248901367]','jjj"�');
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    nodes INTEGER NOT NULL,
    edges INTEGER NOT NULL,
    relations INTEGER NOT NULL,
    published INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
INSERT INTO "snapshots" VALUES(1,'0f232c417e2240e0211f54ab1ebed416bb87aa3dba566236ae1d0dc51e0ce036',30,60,2,1,'2027-01-04T12:45:41Z');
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
INSERT INTO "sources" VALUES(1,0,'imported','The user''s own files','','','','');
CREATE TABLE task (id integer not null primary key, queue text not null, data blob not null, priority real not null default 0.0);
CREATE TABLE tripwires (
    experiment TEXT NOT NULL REFERENCES experiments,
    name TEXT NOT NULL,
    arm TEXT NOT NULL,
    subject TEXT NOT NULL,  -- the seed or the other arm that it is about, if any
    detail TEXT NOT NULL,
    PRIMARY KEY (experiment, name, arm, subject)
);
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
INSERT INTO "verdicts" VALUES('trained','H2','inconclusive',1.0,-4.97866136776995427126e-01,2.49786613677699520508e+00,0.05,'core has f1 1.000 against 0.000 for core:off: better by 1.000 (interval -0.498 to +2.498, margin 0.05); if that holds, about 6 questions would settle it.');
INSERT INTO "verdicts" VALUES('trained','H1','inconclusive',0.75,-7.47866136776995427126e-01,2.24786613677699520508e+00,0.05,'core has accuracy 1.000 against 0.250 for rewired: better by 0.750 (interval -0.748 to +2.248, margin 0.05); if that holds, about 8 questions would settle it.');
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
CREATE INDEX schedule_queue_timestamp on schedule (queue, timestamp);
CREATE INDEX task_queue_priority_id on task (queue, priority desc, id);
COMMIT;
