format_version: 1
description: >-
  Five conversations about building and repairing computer systems. They are model-written fiction:
  the people, companies and systems are invented.
scripts:
- id: tech_01
  domain: tech
  turns:
  - role: user
    content: >-
      I need a second pair of eyes on a Postgres upgrade. We're on 12, going to 16, self-hosted, and
      the person who set it all up left in the spring. I'm a backend developer who has become the
      DBA by standing nearest to it. We sell tickets for small music venues, so downtime is very
      visible.
  - role: assistant
    content: >-
      Happy to help. There are two realistic routes. Running pg_upgrade in link mode is simple and
      takes minutes, but going back is awkward once the new server has started. Logical replication
      to a fresh machine takes more preparation and gives you a very short cutover with a better way
      back. How big is the database, and how long can you be offline?
  - role: user
    content: >-
      About 900 GB, half of which is an audit table nobody reads. Product says five minutes, and
      only in the middle of the night. We have one primary and one streaming replica, with PgBouncer
      in front. The hardware is out of warranty too, so we were going to move anyway.
  - role: assistant
    content: >-
      Since you are changing hardware, logical replication fits well. You load the schema on the new
      machine, let it copy the data and catch up over several days, then pause traffic and switch.
      It does not carry schema changes, sequence values or large objects, and every table that
      receives updates needs a primary key or another replica identity. Check wal_level first,
      because changing it requires a restart.
  - role: user
    content: >-
      It's already logical, some abandoned analytics experiment. Small mercies. The new database
      server has the hostname marlowe-db7. It's racked, it has Debian on it, and so far the only
      thing it has ever run is my SSH session. I can do what I like with it.
    facts: [{id: F1, text: "The new database server has the hostname marlowe-db7."}]
  - role: assistant
    content: >-
      An abandoned experiment makes me want to look at pg_replication_slots. If it left an inactive
      slot behind, that slot may be holding old WAL on disk. While you are in there, list the tables
      that lack a primary key, and the installed extensions with their versions. Those three queries
      usually reveal most of the surprises in a migration like this.
  - role: user
    content: >-
      No stale slots. Extensions are pg_trgm, pgcrypto and citext. Three tables have no primary key:
      two join tables and a thing called tmp_import_final_v2, which has 40 rows and was last touched
      before I was hired.
  - role: assistant
    content: >-
      Those extensions all ship with Postgres, so they should move easily. Give the join tables
      composite keys, after checking for duplicates, by building a unique index concurrently and
      then attaching it as the constraint. Do that before creating the publication. Otherwise
      updates and deletes on those tables will start failing on your live primary, which is a
      memorable way to learn about replica identity. Dump the import table to a file and leave it
      out.
  - role: user
    content: >-
      Glad I asked. What about the audit table? Copying 450 GB of it seems like the slow part, and
      I'm nervous about what the primary does while that's going on. The WAL volume isn't huge.
  - role: assistant
    content: >-
      You are right to be nervous. The primary keeps WAL for as long as a slot needs it, and version
      12 has no setting to cap that, so a stalled copy can fill the disk. Measure a normal day's
      WAL, compare it with your free space, and alert on retained bytes per slot. Put the audit
      table in its own publication and copy it separately. Dropping its secondary indexes on the
      target until the copy ends will speed things up a lot.
  - role: user
    content: >-
      We write roughly 30 GB a day and have 200 free, so there's some room. I'll add the alert to
      Grafana. I also have to get this through our change process, which is a form and a meeting.
      The change ticket for the upgrade is OPS-4827. So far its description reads "upgrade database"
      and nothing else.
    facts: [{id: F2, text: "The change ticket for the upgrade is OPS-4827."}]
  - role: assistant
    content: >-
      Reviewers mostly want to know what customers will notice, how you will tell that it worked,
      and how you will undo it. Write a paragraph on each, and attach the runbook once you have
      rehearsed it. Ask for a freeze on schema migrations from the start of the copy until after the
      switch, because one added column on the old side will stop replication until you add it on the
      new side too.
  - role: user
    content: >-
      Does the OS version matter? The old box is on something prehistoric.
  - role: assistant
    content: >-
      It can, because of collation. The C library changed its sorting rules in glibc 2.28, and text
      indexes built under the old rules can be silently wrong under the new ones. That is a real
      hazard if you copy data files between machines. Logical replication sidesteps it, since the
      new server builds its own indexes from the rows it receives. You may still see names with
      punctuation or spaces come out in a slightly different order, so tell whoever looks at
      alphabetical lists. Create the new database with the same encoding and locale name as the old
      one, and check both with a query instead of trusting the installer's defaults.
  - role: user
    content: >-
      The freeze will be unpopular. Our deploy pipeline runs migrations automatically, and Jonas
      ships about six a week. Can I just trust people to remember?
  - role: assistant
    content: >-
      I would make the pipeline remember for them. Add a step that fails when a branch contains a
      new migration, with a message explaining why and when the freeze ends. For a real emergency,
      apply additive changes to the subscriber first and the publisher second. People tolerate a
      freeze much better when it has an end date and an exception procedure.
  - role: user
    content: >-
      Fair. Next worry is the application. It's Django, plus a couple of Go workers and one ancient
      Java service that prints the door lists. Is anything likely to break just because the server
      is newer?
  - role: assistant
    content: >-
      The Java service is my first suspect. Newer servers store passwords with SCRAM by default, and
      old JDBC drivers cannot authenticate that way. Also, since version 15 ordinary users cannot
      create objects in the public schema of a new database unless you grant it. Finally, query
      plans may change. Take your top queries from the slow log and compare them on the new machine,
      after running ANALYZE.
  - role: user
    content: >-
      The driver jar is dated 2016, so that's a yes. I'll bump it this week. For plans, the scary
      one is the seat availability query. It has four CTEs and a comment at the top that just says
      "sorry". When a popular show goes on sale it runs hundreds of times a second.
  - role: assistant
    content: >-
      Test that one with real parameters for both a tiny venue and your largest, using EXPLAIN with
      ANALYZE and BUFFERS. Look at whether JIT compilation kicks in, since it can add more time than
      it saves on short queries with high estimated costs. Then run it concurrently with pgbench and
      a custom script. A plan that looks fine alone can behave differently when every connection
      wants the same pages.
  - role: user
    content: >-
      Will do. Now walk me through the actual night. I want it dull enough that I could follow it
      half asleep, because I will be.
  - role: assistant
    content: >-
      Stop the background workers and scheduled jobs. Pause PgBouncer so that new queries wait.
      Confirm that nothing else is connected, note the current WAL position, and wait until the
      subscriber has confirmed it. Copy the sequence values across with a safety margin. Disable the
      forward subscription, enable replication in the other direction, point PgBouncer at the new
      machine, reload and resume. Then buy a ticket yourself before you restart the workers. Each
      step should have a command to paste and an expected output.
  - role: user
    content: >-
      The sequence step is the one I'd have forgotten. We tried a pause on staging once and the load
      balancer started throwing errors after a while, so I have a hard stop in mind. We will abort
      the cutover if the pause lasts longer than 85 seconds. No heroics, just resume on the old box
      and go to bed.
    facts: [{id: F3, text: "We will abort the cutover if the pause lasts longer than 85 seconds."}]
  - id: checkpoint
    role: assistant
    content: >-
      A rule decided in daylight is worth a lot. Have someone else hold the stopwatch and give them
      the authority to call it. Check that your pool is in transaction mode, because in session mode
      the pause waits for clients to disconnect, and persistent Django connections may never do so.
      Script the sequence copy as well, so it takes a moment and involves no typing.
  - role: user
    content: >-
      Transaction mode, confirmed. Can you explain the reverse replication bit? I get the idea, but
      I'm worried about making a loop where the same row bounces between the two servers forever.
  - role: assistant
    content: >-
      You avoid the loop by never having both directions active together. Once the old server is
      quiet and the new one has caught up, disable the forward subscription. Only then create the
      reverse one, with copy_data set to false, and do it before resuming traffic so that no write
      is missed. The old machine then follows the new one. If you need to go back two days later,
      you perform the same cutover in reverse, sequences included.
  - role: user
    content: >-
      Okay, that's less magical than I thought. How do I prove the data matches? Finance will ask,
      and "Postgres said so" won't satisfy them. They still bring up a rounding bug from 2021.
  - role: assistant
    content: >-
      Compare row counts and checksums in ranges of primary keys, so that a mismatch points to a
      small slice. Do the bulk of it beforehand on rows that no longer change, and recheck only
      recent ranges on the night. For finance, add something in their own language, such as gross
      sales and refunds per venue per month, computed on both servers. Use the same time zone
      setting in both sessions or the months will disagree.
  - role: user
    content: >-
      What happens to someone who's halfway through paying when we pause? The card provider calls
      our webhook once the charge goes through, and if we miss that, a customer has paid for a
      ticket that doesn't exist. Those are the emails that get forwarded to the founder.
  - role: assistant
    content: >-
      The request should just wait and then complete. If it times out, most providers retry, so
      confirm that yours does and that the handler is safe to run twice for one event. Afterwards,
      reconcile the provider's list of charges for that hour against your orders.
  - role: user
    content: >-
      They'll like that. The person who has to sign off the finance totals is Odalys Brandt. She
      reads every line of everything, so I'll send her a sample report well ahead of time and let
      her find the problems while they're cheap.
    facts: [{id: F4, text: "The person who has to sign off the finance totals is Odalys Brandt."}]
  - role: assistant
    content: >-
      Good. The other thing to settle in advance is backups. Your existing base backups and WAL
      archive belong to the old cluster and cannot be used to recover the new one. Set up archiving
      on the new machine, take a full backup, and restore it somewhere before you switch. You also
      need a new streaming replica, or you will come out of the upgrade with less redundancy than
      you had going in.
  - role: user
    content: >-
      We use pgBackRest, and I did at least get as far as making a place for it. The new backups go
      to a bucket named coldharbor-vault. I have never done a restore, though. I've only ever looked
      at the green tick in the morning and felt reassured.
    facts: [{id: F5, text: "The new backups go to a bucket named coldharbor-vault."}]
  - role: assistant
    content: >-
      Then the restore may be the most valuable part of this whole project. Do it on a scratch
      machine with archiving turned off, recover to a chosen point in time, and check that an order
      placed just before that point exists. Time it, because that is your real recovery time. Make
      sure the encryption passphrase is stored somewhere that would survive the loss of the database
      server itself.
  - role: user
    content: >-
      Adding it to the list. While you were typing I checked the on-sale calendar for a night with
      nothing big the next morning, and there's exactly one. The production cutover is scheduled for
      March 19. That leaves time for two full rehearsals if nothing catches fire.
    facts: [{id: F6, text: "The production cutover is scheduled for March 19."}]
  - role: assistant
    content: >-
      Use the first rehearsal to find the mistakes in the runbook, and have a colleague drive the
      second while you keep your hands off the keyboard. Practice the abort and the rollback as well
      as the happy path. Tell the venues a week ahead, and ask whoever manages the calendar to block
      the following morning so nobody books a major sale into it.
  - role: user
    content: >-
      And when can I finally switch the old one off? I'd like to have a small ceremony, possibly
      involving a hammer.
  - role: assistant
    content: >-
      After a full month-end close has run on the new server, since monthly jobs are where forgotten
      connection strings hide. Log connections on the old machine until then to catch stragglers.
      When you retire it, drop the reverse subscription and confirm that its slot is gone from the
      new primary, or WAL will pile up there indefinitely. Wipe the disks, and then by all means
      fetch the hammer.
  probes:
  - {question: "What is the hostname of the new database server?", gold: ["marlowe-db7"], facts: [F1], category: code}
  - {question: "What is the change ticket for the upgrade?", gold: ["OPS-4827", "4827"], facts: [F2], category: code, after: checkpoint}
  - {question: "After how many seconds of pause will the team abort the cutover?", gold: ["85 seconds", "85"], facts: [F3], category: number, after: checkpoint}
  - {question: "Who must approve the finance totals?", gold: ["Odalys Brandt", "Brandt", "Odalys"], facts: [F4], category: name}
  - {question: "What is the name of the bucket that stores the new backups?", gold: ["coldharbor-vault", "coldharbor"], facts: [F5], category: code}
  - {question: "On what date is the production cutover scheduled?", gold: ["March 19", "19 March"], facts: [F6], category: date}
- id: tech_02
  domain: tech
  turns:
  - role: user
    content: >-
      I'm building frost sensors for my parents' apricot orchard and they keep dying. They're
      supposed to last a season on a battery and they last nine days. I'm a high school physics
      teacher, so I can solder and I know Ohm's law, but embedded stuff is new to me. Blossom is in
      about two months and I have promised my father something that works.
  - role: assistant
    content: >-
      Nine days is actually a useful clue, because it suggests a steady drain of several milliamps
      and that is usually easy to find. We'll work out a power budget, measure where reality departs
      from it, and then look at range and reliability. For a frost alarm, it matters just as much
      that you find out when a sensor has gone quiet. What's in each unit?
  - role: user
    content: >-
      An ESP32 dev board, a LoRa radio module, a DS18B20 temperature probe, and one 18650 cell of
      about 2,600 mAh. It wakes every five minutes, reads, transmits, and goes into deep sleep. The
      datasheet says deep sleep is ten microamps, so I feel lied to.
  - role: assistant
    content: >-
      The datasheet describes the chip, and you bought a whole board. Your capacity divided by 216
      hours gives an average of roughly 12 milliamps. A typical development board has a power LED, a
      USB serial chip and a cheap regulator, which together can draw about that while the processor
      sleeps perfectly. The radio also stays in standby unless you tell it otherwise. Put a meter in
      series with the cell and see what it reads between transmissions.
  - role: user
    content: >-
      It reboots whenever I put the meter on the microamp range.
  - role: assistant
    content: >-
      That's burden voltage, and it would make a nice lesson for your class. On the sensitive range
      the meter inserts a fairly large shunt resistor, so the surge at startup drops enough voltage
      across it to brown out the processor. Clip a jumper across the meter's leads, let the board
      boot and fall asleep, and then remove the jumper to take the reading. Put it back before the
      next wake. Start on the milliamp range, given what we expect to see. Then remove or disable
      one thing at a time and write down each change, so that you end up with a list of who is
      eating what.
  - role: user
    content: >-
      Okay, that worked. Eleven point something asleep. I took the LED off with the iron and lost
      two. Then I moved everything onto a low-power board that a student left in my classroom. The
      replacement board is called the Wrenlet Mini. That took it down to 1.7 milliamps, which is
      better but still not micro anything.
    facts: [{id: F1, text: "The replacement board is called the Wrenlet Mini."}]
  - role: assistant
    content: >-
      What remains looks very like a LoRa module sitting in standby. Call the radio library's sleep
      function after the transmission has finished and before you put the processor to sleep. Also
      make sure the chip select line stays high, with a pull-up if necessary, because pins can float
      in deep sleep and wake the radio again. Do you have a voltage divider for measuring the
      battery? That draws current all the time too.
  - role: user
    content: >-
      Two 10k resistors, straight across the cell. Draining it day and night. I teach this! I set it
      as
      homework! Swapped for megohms with a little capacitor, added the sleep call, and now we're
      talking. The sleep current is now 38 microamps. I may have shouted.
    facts: [{id: F2, text: "The sleep current is now 38 microamps."}]
  - role: assistant
    content: >-
      Deservedly. Now the waking time dominates, so look there next. At full resolution the probe
      takes three quarters of a second to convert, and most example code sits at full power waiting
      for it. Use light sleep during the conversion, keep WiFi off, and remove any delays you added
      for the serial monitor. Even a full second at 50 milliamps every five minutes averages under
      0.2 milliamps, which gives you many months.
  - role: user
    content: >-
      There was a two-second delay with the comment "why does this help". Gone. What about the cold,
      though? The whole point is for these to work on the worst night of the year. And should I add
      little solar panels?
  - role: assistant
    content: >-
      A few degrees below freezing will cost some capacity and make the voltage sag more during
      transmission, but a healthy cell should cope. I would leave out the solar panels. Ordinary
      lithium-ion cells must not be charged below freezing, and cheap charger modules don't check,
      so a bright frosty morning is exactly when they'd do damage. Use protected cells, charge them
      indoors before the season, and test a complete unit in the freezer overnight.
  - role: user
    content: >-
      Good, that's one less thing to buy. Now placement. I have six units for eleven hectares on a
      slope. Dad doesn't need a sensor to tell him where the trouble starts. The coldest part of the
      orchard is known as Tinker's Dip. He's lost the crop there three years out of the last ten.
    facts: [{id: F3, text: "The coldest part of the orchard is known as Tinker's Dip."}]
  - role: assistant
    content: >-
      Put two there, so that the most important reading doesn't depend on one device, and spread the
      rest up the slope. Mount the probes at the height of the lowest blossoms. Be consistent about
      shielding: a bare probe radiates to a clear night sky and reads colder than the air, and
      published damage thresholds usually assume a sheltered thermometer. Keep each probe away from
      its enclosure, and compare one against whatever your father already trusts.
  - role: user
    content: >-
      He trusts a glass thermometer nailed to a post in 1988. I put all six probes in a mug of water
      last night and they disagreed by almost a degree, which is about the whole margin between fine
      and disaster.
  - role: assistant
    content: >-
      Luckily you need accuracy at just the temperature that's easiest to reproduce. Fill a vacuum
      flask with crushed ice, add only enough water to fill the gaps, stir, and log all the probes
      together for ten minutes. Each one's average is its offset. Store the corrections on the
      receiving side, keyed by the probe's serial number, and keep the raw readings. Discard exactly
      85 degrees and minus 127, which are the power-on value and the usual disconnection code.
  - role: user
    content: >-
      I wondered why the shed had briefly been 85 degrees. Range is the other problem. Five of the
      spots are fine, but the far one drops about half its packets. It's only 700 metres, and the
      internet promised me ten kilometres.
  - role: assistant
    content: >-
      The internet was standing on a mountain. Near the ground, much of the signal's path is
      obstructed even when you can see the other end, and wet leaves will make it worse in a few
      weeks. Height helps more than anything else. Raise the receiver's antenna, put the far unit's
      antenna on a pole, and keep both vertical. After that, try a higher spreading factor,
      remembering that each step nearly doubles the airtime and that your region limits power and
      transmission time.
  - role: user
    content: >-
      The receiver's on the kitchen windowsill behind a fruit bowl, so there's room for improvement.
      I'll mount the receiver on top of the old cider press tower. It has power, and I can just
      about get the house network from there. It's a Raspberry Pi running a Python script.
    facts: [{id: F4, text: "I'll mount the receiver on top of the old cider press tower."}]
  - role: assistant
    content: >-
      That should transform it. Keep the antenna cable short, earth the mast properly, and have
      somebody with you when you climb. Run the script as a system service that restarts on failure,
      and turn on the hardware watchdog. "Just about" worries me for the network, so run a cable if
      you can. Does each packet carry a counter? With one, you can measure losses exactly and spot a
      unit that has rebooted.
  - role: user
    content: >-
      No, it's just the text "node 3 temp 4.25". I suppose that's wasteful too.
  - role: assistant
    content: >-
      A little. Seven bytes would hold a format version, the node number, a two-byte counter, the
      temperature in hundredths as a signed integer, and the battery level. Note the word signed.
      The classic bug in a frost sensor is that it works all through testing and then reports 655
      degrees the first time it goes below zero. Switch on the radio's checksum, and add a few
      seconds of random variation to the sleep so that two units don't keep colliding.
  - role: user
    content: >-
      That is horrifying and I'm sure I would have done it. Freezer test will catch it, at least.
      Now, the alarm. Dad needs about twenty minutes to get dressed and start the wind machine. He
      sleeps like a felled tree and keeps his phone in the truck.
  - id: checkpoint
    role: assistant
    content: >-
      Then use a loud buzzer in the bedroom that works without the internet, and make a phone call
      the backup. Let him set the threshold, as it changes with the stage of the buds, and leave
      enough margin for the temperature to keep falling while he finds his boots. Require two
      consecutive low readings, keep sounding until someone presses a button, and rearm
      automatically so that a sleepy press doesn't disable it for the night.
  - role: user
    content: >-
      And if the whole thing has silently crashed? That's the scenario that bothers me. At the
      moment he stays up and worries, and if I give him a gadget he'll go to sleep.
  - role: assistant
    content: >-
      That's the right thing to be bothered by. Treat silence as an alarm on any night when frost is
      forecast. The Pi should complain if the cold units miss three reports, and the bedroom box
      should complain if it stops hearing from the Pi, which means it needs its own battery. Send a
      short message every evening saying that all sensors are alive. For the first season, ask him
      to keep his old routine on the riskiest nights and let the system earn his trust.
  - role: user
    content: >-
      He'll do that whether I ask or not. Mum's the light sleeper, and she's volunteered the
      neighbour as a last resort, since he's up for milking anyway. The neighbour who gets the
      backup phone call is Anselm Pruitt. He's asked to be paid in jam.
    facts: [{id: F5, text: "The neighbour who gets the backup phone call is Anselm Pruitt."}]
  - role: assistant
    content: >-
      Cheap at the price. Have him save the calling number and let it through his do-not-disturb
      setting, then run a full drill by dropping a probe into the ice flask. Tell him beforehand
      what he is expected to do if it rings for real. How are the electronics housed? Outdoors,
      water ends more of these projects than software does.
  - role: user
    content: >-
      Takeaway containers and hot glue. One already has a sort of weather system inside it.
  - role: assistant
    content: >-
      A nearly sealed box breathes in damp air as it cools each night, and the water stays. Use
      proper UV-resistant junction boxes with cable glands facing down and a membrane vent. Leave a
      drip loop in each cable, and coat the boards, masking the connectors first. Sleeve the probe
      leads against rabbits. Flag the posts with bright tape as well, and keep them out of the line
      of the sprayer and the mower.
  - role: user
    content: >-
      I'll order boxes tonight. Is it worth doing updates over the air? I can see myself trudging
      round with a laptop every time I change a line.
  - role: assistant
    content: >-
      Not for six units. It's a substantial project over such a slow link, and it adds ways to fail.
      Keep the sensors so simple that they never need changing, with all thresholds and calibration
      on the Pi. Build a seventh as a spare, label each box with its firmware version, and stop
      making changes a couple of weeks before blossom. If you get the urge to tinker, work on the
      graphs.
  - role: user
    content: >-
      The graphs are going to be magnificent. I want my Year 12s to use the data for cooling curves.
      I've just added up the receipts, by the way, boxes included. The whole sensor project has cost
      412 dollars. The commercial system Dad was quoted had a subscription bigger than that.
    facts: [{id: F6, text: "The whole sensor project has cost 412 dollars."}]
  - role: assistant
    content: >-
      As long as nobody prices your evenings, it's a bargain. For the class, put the spare on a tall
      pole above one of the others. On still, clear nights they'll see the inversion form, with
      warmer air sitting over the cold, and then watch it get stirred when the wind machine starts.
      Your father may find that useful too, since the machine only helps when there is warmer air up
      there to pull down.
  - role: user
    content: >-
      Oh, he'll be glued to that. He's been arguing with my uncle about it since before I was born.
      What do I do first this weekend?
  - role: assistant
    content: >-
      Change the packet format, do the ice bath, and put one finished unit in the freezer with the
      receiver logging. If it reports sensible negative numbers all night and the battery voltage
      holds, build the others to match. Get them outside as early as you can, even with the alarm
      unfinished, because a month of real weather will find faults that neither of us has thought
      of.
  probes:
  - {question: "What is the replacement board called?", gold: ["Wrenlet Mini", "Wrenlet"], facts: [F1], category: name}
  - {question: "How many microamps does the sensor now draw while asleep?", gold: ["38 microamps", "38"], facts: [F2], category: number, after: checkpoint}
  - {question: "What is the coldest part of the orchard known as?", gold: ["Tinker's Dip"], facts: [F3], category: place}
  - {question: "On top of what will the user mount the receiver?", gold: ["cider press tower", "cider press"], facts: [F4], category: place, after: checkpoint}
  - {question: "Which neighbour gets the backup phone call?", gold: ["Anselm Pruitt", "Pruitt", "Anselm"], facts: [F5], category: name}
  - {question: "How much has the whole sensor project cost?", gold: ["412 dollars", "412"], facts: [F6], category: amount}
- id: tech_03
  domain: tech
  turns:
  - role: user
    content: >-
      I have to write the postmortem for Tuesday's outage and I'm also the one who caused it, so I
      keep producing either a confession or a weather report. We make scheduling software for home
      care agencies. The service that went down is called Rotaline. Can you interview me and help
      turn it into something useful?
    facts: [{id: F1, text: "The service that went down is called Rotaline."}]
  - role: assistant
    content: >-
      Gladly. You're the best witness, and the document needs what you saw and why your actions made
      sense at the time. We'll do impact first, then the timeline, then the conditions that allowed
      it, and leave the actions until last. Start from the outside. What did a person using the
      product experience, and for how long?
  - role: user
    content: >-
      Carers opened the app at the start of the morning round and got a spinner instead of their
      visit list. That includes addresses and door codes. It ran from 06:52 to 08:31, which is the
      worst possible slot, as that's when people are being got out of bed and given breakfast.
  - role: assistant
    content: >-
      Open with that, in nearly those words. A reader should understand from the first paragraph
      that this was about people waiting for care, before they meet any error rates. Do you know how
      many visits were affected, and whether anyone came to harm? If that is still being
      established, say so and name who is finding out.
  - role: user
    content: >-
      Support rang every agency. Nobody was hurt, and no visits were missed entirely, because
      coordinators read out lists over the phone. In total 1,264 care visits started late. I keep
      thinking about that number while I'm brushing my teeth.
    facts: [{id: F2, text: "In total 1,264 care visits started late."}]
  - role: assistant
    content: >-
      That's understandable. Record how you defined late and how it compares with an ordinary
      morning, so that the figure can be trusted. Give the coordinators their due as well, since
      they were the backup system, and the company ought to know that it depends on them. Now take
      me to the change itself. What were you trying to achieve, and when did it go out?
  - role: user
    content: >-
      Monday afternoon. Agencies had complained that edits took too long to show up, so I changed
      how we cache visit lists. Before, each entry expired on its own timer. I made the cache key
      include the date and a revision number, so that edits appear instantly. It was reviewed, tests
      passed, and I watched the graphs for an hour. They looked lovely.
  - role: assistant
    content: >-
      So it was a requested improvement, reviewed, tested and monitored. Write that down without
      apology. I can guess the next part: with the date in the key, every entry became useless at
      midnight, and nothing refilled the cache until the whole workforce woke up together. Is that
      right? And was there something that used to warm it overnight?
  - role: user
    content: >-
      Yes and yes. There's a job that preloads the day's lists at five. It builds the keys with its
      own copy of the function, in another repo, so it cheerfully filled the cache with old-style
      keys and reported success. The overnight preload job is named dawn-patrol. I had never heard
      of it, and neither had my reviewer.
    facts: [{id: F3, text: "The overnight preload job is named dawn-patrol."}]
  - role: assistant
    content: >-
      That's a significant finding. The system relied on a job that two competent engineers didn't
      know existed, the key format was defined in two places, and the job's success signal measured
      whether it ran instead of whether it helped. Those are three separate conditions, and none of
      them is "engineer was careless". But a cold cache alone would usually mean a slow few minutes.
      What kept it down for over an hour and a half?
  - role: user
    content: >-
      Retries. The app gives up after ten seconds and immediately tries again, forever. The server
      doesn't cancel the query when the client goes away, and it only writes to the cache if the
      request is still alive. So the database was flat out computing answers and throwing every one
      of them in the bin.
  - role: assistant
    content: >-
      That is the heart of the document. Your change was the trigger, but the outage was sustained
      by a feedback loop that any sufficiently large slowdown could have started, including a cache
      server restarting at the wrong hour. This pattern is often called a metastable failure: the
      system stays broken after the original cause is removed, because the extra work created by
      failing is enough to keep it failing. Draw it as a circle with four boxes, running from slow
      queries to timeouts to retries to more queries. If readers take away only one thing, it should
      be that picture, since reverting your commit does nothing to make the loop go away. How did
      you find out?
  - role: user
    content: >-
      Embarrassingly, from a customer, eleven minutes before any alert fired. The first agency to
      phone us was Bellwether Homecare. Our alert is on server errors, and there weren't any.
      Requests that the client abandons get logged with a different status, which the dashboard
      filters out as noise.
    facts: [{id: F4, text: "The first agency to phone us was Bellwether Homecare."}]
  - role: assistant
    content: >-
      Put the detection gap in its own section. Include a screenshot of that dashboard looking
      healthy in the middle of the outage, because it will persuade people faster than a paragraph.
      Then give me the response as it felt at the time. I'm interested in the theories that turned
      out to be wrong, and what made them plausible.
  - role: user
    content: >-
      Priya was on call and saw the database pinned, so she thought it was a bad query plan, which
      we'd had in June. She spent twenty minutes on that. Then she doubled the app servers, which
      made it worse. I came online at half seven, recognised my cache keys, and rolled back. And
      nothing happened. That was the worst moment of my career.
  - role: assistant
    content: >-
      Both of her steps were reasonable given what she could see, and the timeline should show the
      evidence next to each decision. Ask her to write or approve that part. It's also puzzling that
      the rollback did nothing, since the preloaded entries should have matched again. Do you know
      why they didn't? And what finally worked?
  - role: user
    content: >-
      They'd expired by then, two-hour lifetime. In the end we blocked all mobile traffic at the
      load balancer, ran the preload by hand, and let people back in a tenth at a time. The engineer
      who proposed blocking the traffic was Wendell Achterberg. He's been here five weeks and
      apologised for speaking.
  - role: assistant
    content: >-
      That belongs under what went well, and also under where you were lucky, because the recovery
      depended on a newcomer being brave. Deliberately turning away all traffic feels so wrong in an
      outage that people rarely do it unless it's written down as an approved move. Save the exact
      commands while they're still in someone's shell history. They are the first draft of a
      runbook.
  - role: user
    content: >-
      Our template has a box labelled Root Cause, singular, and it's about two lines high. My
      manager will want something in it. I had written "insufficient testing of cache change".
  - role: assistant
    content: >-
      I'd replace that. It describes something that didn't happen, and it leads to an action like
      "test more", which changes nothing. Try: "A change to cache keys left the cache empty at the
      morning peak. Unlimited client retries and discarded results then kept the database overloaded
      until traffic was blocked." Follow it with the contributing conditions. It fits the box, and
      each clause points at something that can be fixed.
  - role: user
    content: >-
      That's annoyingly good. Okay, actions. We brainstormed yesterday and have 27 of them,
      including "rewrite in Rust" and "no deploys on Mondays".
  - id: checkpoint
    role: assistant
    content: >-
      A list that long is a way of doing none of them. Choose about five, each with one owner and a
      date, and favour those that would help in outages you haven't imagined. I'd take these: keep
      the day's visits on the phone for offline use, add backoff with jitter to the app, limit
      concurrent list queries and cache their results regardless, alert on successful loads as the
      user sees them, and share one key function. List the rest as considered and declined.
  - role: user
    content: >-
      The app changes are slow, though. Some agencies hand out ancient phones and never update them.
      We still see versions from two years ago.
  - role: assistant
    content: >-
      Then the server has to protect itself on the assumption that badly behaved clients will always
      exist. Do the concurrency limit first, rejecting excess requests cheaply before they reach the
      database, and merge simultaneous requests for the same list into one query. Check how old
      versions react to a rejection, since an instant refusal could make them retry even faster. If
      so, hold those requests briefly at the edge.
  - role: user
    content: >-
      Good catch, they would. Offline storage will get pushback from security because of the door
      codes. It was proposed once before and died in a meeting.
  - role: assistant
    content: >-
      The concern is legitimate, so invite them to help with the design. You could store only that
      carer's visits for that day, encrypted with the phone's keystore and erased after the shift.
      Point out what happened without it: codes were read aloud over the phone and presumably
      written on hands and envelopes. The earlier decision weighed the risk of a lost handset, and
      now there is evidence for the other side of the scale.
  - role: user
    content: >-
      Ha, yes, there's a photo going round of someone's forearm. How do we prove any of it worked? I
      don't want to find out at seven in the morning again.
  - role: assistant
    content: >-
      Reproduce the failure before you fix it. In a test environment with realistic data, empty the
      cache and replay a morning's traffic using a load generator that retries the way the real app
      does. Most generators wait politely, and would never show the loop. Once you can make it
      collapse on demand, apply the fixes and confirm that it recovers without help. Keep that as a
      regular exercise, since traffic will grow.
  - role: user
    content: >-
      It'll need a name or it won't get a slot in the planning meeting. Nothing here exists until it
      has a name and a Slack channel. And staging is a quarter the size of production, so somebody
      is bound to say the result doesn't count.
  - role: assistant
    content: >-
      Call the recurring load test Cold Porridge. It's memorable, and it will remind people what was
      at stake that morning. On size, you are testing a behaviour and needn't match the capacity.
      Scale the traffic down until staging is about as busy as production at its peak, and then ask
      whether it recovers by itself. Say clearly in the results that the absolute numbers won't
      carry over.
    facts: [{id: F5, text: "Call the recurring load test Cold Porridge."}]
  - role: user
    content: >-
      I'd actually enjoy that. There also has to be a version for customers. Sales has drafted one
      that says "some users may have experienced intermittent slowness", and I want to lie down on
      the floor.
  - role: assistant
    content: >-
      The readers spent that morning on the phone, so they know it wasn't intermittent slowness, and
      saying so would cost you their trust in the rest. State the times, say that carers couldn't
      see their visits, and apologise once. Explain the cause in two plain sentences, confirm
      whether any data was lost or exposed, and list what you're changing. Agencies may have to
      account for late visits to their regulator, so offer each a list of its own.
  - role: user
    content: >-
      I'll take that to them with support on my side. Last thing is the review meeting. The CTO is
      coming, and I'm dreading the question "why didn't you check what else used the cache?"
  - role: assistant
    content: >-
      Answer it as a real question. Say what you did check, and that a search of the repository
      showed one place where keys were built. Then ask what would have led anyone to the second. It
      helps to have someone uninvolved run the meeting, so that you aren't both chair and witness.
      Circulate the document a day ahead and spend the time on the decisions that need senior
      backing.
  - role: user
    content: >-
      I can get someone from the data team to chair, she's very good at stopping people
      mid-sentence. I've just booked it, before I lose my nerve. The review meeting will be in the
      Foxglove Room. It's the one without a glass wall, in case I go red.
    facts: [{id: F6, text: "The review meeting will be in the Foxglove Room."}]
  - role: assistant
    content: >-
      Good choice. Before you send the draft, search it for "should have", "failed to" and "simply",
      and replace each with what actually happened. Check that all times are in one zone. Then give
      it to somebody who wasn't there and ask them to explain the outage back to you. If their
      version is about a loop and not about you, it's ready.
  - role: user
    content: >-
      Just searched. Nine "should have"s, all mine. Thanks, this has helped more than I expected,
      and not only with the document.
  - role: assistant
    content: >-
      I'm glad. You now understand this system's worst weakness better than anyone in the company,
      which is a good reason for you to lead the load test. Check in with Priya, who may be having
      the same thoughts over her own toothbrush. And put a reminder in for a month from now to see
      how many of the five actions are done.
  probes:
  - {question: "What is the name of the service that went down?", gold: ["Rotaline"], facts: [F1], category: name, after: checkpoint}
  - {question: "How many care visits started late?", gold: ["1,264"], facts: [F2], category: number}
  - {question: "What is the overnight preload job called?", gold: ["dawn-patrol"], facts: [F3], category: code}
  - {question: "Which agency was the first to phone about the outage?", gold: ["Bellwether Homecare", "Bellwether"], facts: [F4], category: name, after: checkpoint}
  - {question: "What name did the assistant give to the recurring load test?", gold: ["Cold Porridge"], facts: [F5], category: name}
  - {question: "In which room will the review meeting be held?", gold: ["Foxglove Room", "Foxglove"], facts: [F6], category: place}
- id: tech_04
  domain: tech
  turns:
  - role: user
    content: >-
      I volunteer at a small maritime museum and have somehow become responsible for "the digital".
      We have about 60,000 scanned photographs and some oral history recordings, spread over a
      desktop computer and a drawer of USB drives. Last week one of the drives started clicking. I'm
      68 and was a ship's purser, so I understand inventories but not computers.
  - role: assistant
    content: >-
      Inventories are most of the job, so you're better prepared than you think. First, unplug the
      clicking drive and don't try it again, since each attempt can do more damage. Don't run repair
      software on it, and ignore anyone who suggests the freezer. After that we'll find out what you
      have, gather it in one place, and make copies that don't share the same risks. Do you know
      what was on it?
  - role: user
    content: >-
      It is unplugged and in a biscuit tin. The label says lifeboat crew interviews, and I fear some
      of those gentlemen have since died. I don't know whether there's another copy. The previous
      volunteer kept it all in his head and has moved to Spain.
  - role: assistant
    content: >-
      Write to him, and ask the interviewers and families too, as people often kept a disc. Search
      the other drives before paying anyone. If it does prove to be the only copy, a specialist
      recovery laboratory has a fair chance with a mechanical fault. Choose one that has a clean
      room, gives a list of recoverable files before you commit, and charges little or nothing if it
      fails.
  - role: user
    content: >-
      The county archivist recommended one when I rang her in a flap. The data recovery firm is
      called Ironbark Labs. They said much the same as you about the freezer. I'll hold off until
      I've been through the drawer. There are fourteen drives, with labels such as "Backup", "Backup
      NEW" and "Ken".
    facts: [{id: F1, text: "The data recovery firm is called Ironbark Labs."}]
  - role: assistant
    content: >-
      Number them with sticky labels and start a register: number, make, size, what the old label
      says and the date you copied it. Then copy each one whole into its own numbered folder on new
      storage. Don't tidy, rename or remove duplicates as you go, however tempting it is. An old
      drive may have only one good read left in it, so spend that on copying. If the computer offers
      to format or repair a drive, say no and set it aside. When each is done, put it back in the
      drawer unchanged, where it serves as one more copy until the new arrangement has proved
      itself.
  - role: user
    content: >-
      Like taking on stores: count it aboard first and argue later. What do I copy it onto? We have
      had a stroke of luck there. A former harbour pilot left the museum 5,150 pounds for the
      archive. The trustees would like it to last several years.
    facts: [{id: F2, text: "A former harbour pilot left the museum 5,150 pounds for the archive."}]
  - role: assistant
    content: >-
      It should. Add up the sizes on the drives for an upper limit, though I'd expect the real
      collection to be three or four terabytes. I suggest a small network storage box with two
      mirrored disks of about twelve terabytes each, a battery unit to protect it from power cuts,
      and two large external drives. That will take well under half the money, leaving enough for
      online storage and for replacing disks in about five years.
  - role: user
    content: >-
      If the two disks are mirrored, is that not the backup? Our treasurer, Mr Pocock, will
      certainly ask why we need the others.
  - role: assistant
    content: >-
      A mirror protects against one disk wearing out, and nothing else. If somebody deletes a
      folder, it disappears from both at once, and a fire, thief or ransomware takes the pair. You
      might tell Mr Pocock it's like having two engines but no lifeboat. The usual rule is three
      copies, on two kinds of storage, with one somewhere else. Where in the building were you
      thinking of putting it?
  - role: user
    content: >-
      The office is on the quay and had eight inches of water in it in 2013, so not there. The
      storage box will live in the Chandlery Loft. It's dry, it locks, and there's a socket. I can
      get a cable up there if I ask the electrician nicely.
    facts: [{id: F3, text: "The storage box will live in the Chandlery Loft."}]
  - role: assistant
    content: >-
      Above the flood line is the main thing. Leave a thermometer there for a while, since rooms
      under a roof can get very hot in summer and disks dislike it. Put the box on a firm shelf with
      space around it, away from any open window and the salt air. Set it to email two people when a
      disk is failing, because nobody will be up there to hear it beep.
  - role: user
    content: >-
      Very good. How do I know that a copy is right? With sixty thousand pictures I can hardly open
      each one, and I have already found a few where the bottom half is grey.
  - role: assistant
    content: >-
      You use checksums. A program reads a file and produces a long string of characters, rather
      like a seal number on a container. If even one dot in the picture changes, the string comes
      out differently. You keep a manifest of them, and the computer can recheck the lot overnight.
      There are free tools made for archives that do this with a few buttons. It won't mend the grey
      ones, or notice damage that happened earlier, but another drive may hold an intact version.
  - role: user
    content: >-
      A manifest! Now you're speaking my language. I suppose that would also find the duplicates. I
      keep meeting the same picture of a trawler, and I'm growing to dislike her.
  - role: assistant
    content: >-
      Yes, identical files have identical checksums, whatever they're called. Be more careful with
      pictures that only look alike. One may be the full-quality scan, usually a large TIFF, and
      another a small JPEG made for a newsletter. Keep the best as the master, in a folder that
      ordinary users can't alter, and give people the small ones to work with. Before discarding any
      duplicate, note its file and folder names, which may be the only caption it has.
  - role: user
    content: >-
      That's true, Ken put everything in the file names. The pride of the place is a set of glass
      plates of the herring fleet, about 900 of them. The glass plates were taken by a photographer
      named Ezra Pennywhistle. He had a studio behind the fish market and seems to have gone out in
      all weathers.
    facts: [{id: F4, text: "The glass plates were taken by a photographer named Ezra Pennywhistle."}]
  - role: assistant
    content: >-
      Do those first, and keep the plates themselves, of course, as they may well outlast every disk
      we're discussing. For the masters, use short file names based on the museum's accession
      numbers, with no spaces or punctuation beyond hyphens. Put the descriptions in a catalogue,
      where they can be corrected without renaming anything. A spreadsheet will do to begin with:
      one row per picture, with columns for date, place, vessel, people and rights.
  - role: user
    content: >-
      We have a card index for the vessels that I can work from. Now, the copy that lives somewhere
      else. Must it be the cloud? Two of the trustees regard it as a form of witchcraft, and our
      internet is very slow.
  - role: assistant
    content: >-
      It needn't be, at first. Use your two external drives in rotation: one is brought in and
      updated, then swapped with the other, so that they're never both in the building. Keep the
      absent one well inland. The weakness is that it relies on somebody remembering, which is why
      I'd add an online copy in time. The first upload could take weeks on a slow line, but after
      that only changes are sent.
  - role: user
    content: >-
      I have just the person, who lives up on the moor and has never forgotten anything, including
      things one wishes she would. The trustee who will keep the spare drive is Henrietta Voss. She
      comes down for the committee on the first Monday of each month.
    facts: [{id: F5, text: "The trustee who will keep the spare drive is Henrietta Voss."}]
  - id: checkpoint
    role: assistant
    content: >-
      Then make the swap a standing item on the agenda, so that it's minuted. Get a padded case for
      the journey. Since the recordings contain personal stories, the travelling drives should be
      encrypted, but a lost password would destroy them as surely as a flood. Write it down, seal it
      in two envelopes, and keep one in the museum safe and one with the treasurer.
  - role: user
    content: >-
      Somebody on the committee has read about discs that last a thousand years, and wonders why we
      don't simply put everything on those and be done with it. I said I would enquire. I did think
      that a thousand years was a bold claim for something invented so recently.
  - role: assistant
    content: >-
      Your suspicion is sound. Good archival discs may well last for decades, and a set holding your
      greatest treasures would do no harm, but you would need dozens for the whole collection, and
      the machines that read them are already becoming uncommon. Nothing digital can safely be put
      on a shelf and forgotten. It's more like a wooden boat, which lasts indefinitely provided that
      somebody inspects it and replaces a plank now and then. Ask the committee for a small yearly
      sum for planks.
  - role: user
    content: >-
      You mentioned ransomware. Would anybody really bother with us? We have a model of a dredger
      and a gift shop.
  - role: assistant
    content: >-
      They don't choose you. Programs try every door, and storage boxes reachable from the internet
      are a favourite. So leave its remote access features off, let it install security updates, and
      give each volunteer a separate login with only the permissions they need. Keep the
      administrator's account for administration. Turn on snapshots as well, which let you wind a
      folder back to how it was last week. In practice you'll use those mostly when someone has
      dragged a folder somewhere by accident.
  - role: user
    content: >-
      That will be Maureen. Everyone currently signs in as "museum", and the password is on a
      luggage label tied to the monitor. What about the recordings? Some are on the computer, but
      I've also found a shoebox of cassettes and some things called MiniDiscs.
  - role: assistant
    content: >-
      Those are more urgent than any photograph still waiting to be scanned, because tapes
      deteriorate and working players are becoming scarce. Ask your county archivist about a
      regional sound archive that can transfer them properly. Request uncompressed WAV files as
      masters, with no noise reduction, and MP3 copies for listening. Look for the consent forms
      too, and scan each to sit beside its recording. They determine what you may let the public
      hear.
  - role: user
    content: >-
      I'll ask her. The chairman wants it all on the website by the summer. He says it's no use to
      anybody in a cupboard, and I do see his point.
  - role: assistant
    content: >-
      So do I, but offer him two hundred good pictures instead of all of them. Choose ones whose
      copyright is clear and whose captions you trust, and publish small copies on a hosted service
      quite separate from your storage. Invite people to identify faces and boats. You'll get a
      surprising amount of information that way, and very likely some new volunteers, while the main
      work carries on at its own pace.
  - role: user
    content: >-
      He'll settle for that if there's a launch with sherry. Is there a drill one ought to do? At
      sea we didn't assume the boats would lower merely because they were there.
  - role: assistant
    content: >-
      Exactly the right instinct. Twice a year, have someone other than you take the spare drive to
      a different computer, unlock it using the envelope, and retrieve ten files picked at random
      from the catalogue. They should follow written instructions while you stay silent. Wherever
      they get stuck, improve the instructions. That tests the drive, the password and the paperwork
      together, and it means the museum won't be stranded if you too move to Spain.
  - role: user
    content: >-
      No fear of that, I burn. I shall write standing orders. And I have news: I've been plugging in
      drives as we talk, only to look. I found a second copy of the lifeboat interviews in a folder
      named Misc Xmas. All twelve are there and the first one plays. I had to go and stand outside
      for a minute.
    facts: [{id: F6, text: "I found a second copy of the lifeboat interviews in a folder named Misc Xmas."}]
  - role: assistant
    content: >-
      That is wonderful news. Don't wait for the new equipment: copy them to the desktop computer
      now, and onto a memory stick to take home tonight. Then check each one near its end as well as
      its beginning, in case any was cut short. Keep the drive in the biscuit tin anyway, clearly
      marked as faulty, since you can't yet be sure that it held nothing else.
  - role: user
    content: >-
      Copying now. It says eleven minutes remaining, then two hours, then four minutes. I've known
      navigators like that.
  - role: assistant
    content: >-
      It will make port eventually. Leave it undisturbed, and use the eject command before you pull
      the cable. While you wait, you could rule up the register and make that drive its first entry.
      For the trustees, a single page will be enough: what you nearly lost, what you propose to buy,
      and who is responsible for each of the three copies.
  probes:
  - {question: "What is the name of the data recovery firm?", gold: ["Ironbark Labs", "Ironbark"], facts: [F1], category: name}
  - {question: "How much money did the harbour pilot leave to the museum?", gold: ["5,150 pounds", "5,150"], facts: [F2], category: amount}
  - {question: "Where will the storage box be kept?", gold: ["Chandlery Loft", "Chandlery"], facts: [F3], category: place, after: checkpoint}
  - {question: "Which photographer took the glass plates?", gold: ["Ezra Pennywhistle", "Pennywhistle"], facts: [F4], category: name}
  - {question: "Which trustee will look after the spare drive?", gold: ["Henrietta Voss", "Voss", "Henrietta"], facts: [F5], category: name, after: checkpoint}
  - {question: "In which folder did the user find a second copy of the lifeboat interviews?", gold: ["Misc Xmas"], facts: [F6], category: name}
- id: tech_05
  domain: tech
  turns:
  - role: user
    content: >-
      Solo game dev here, three years in, demo due soon, and my game stutters. Average frame rate is
      fine but every few seconds there's a hitch you can feel in your teeth. It's a 2D game in Unity
      about running a ferry across a haunted river. I've been "optimizing" for a week by changing
      things at random and it's now slightly worse.
  - role: assistant
    content: >-
      Then the first step is to put that week on a side branch and go back to the version you
      understood. Hitches are about the slowest frames, so average frame rate won't help us. At
      sixty frames a second you have about 16.7 milliseconds each, and we want to catch the ones
      that go over and see what they were doing. Have you profiled a real build, or only in the
      editor?
  - role: user
    content: >-
      Only the editor, and mostly by staring at it. I do have a suitably terrible machine for
      testing, my sister's old college laptop. My test laptop is nicknamed Gravy Boat. There was an
      incident. It still works but the fan smells faintly of Thanksgiving.
    facts: [{id: F1, text: "My test laptop is nicknamed Gravy Boat."}]
  - role: assistant
    content: >-
      Ideal. Make a development build, run it there on mains power, and attach the profiler from
      your main computer. Leave deep profiling off, as it distorts the timings. Play the same
      stretch for a minute, pause, click on one of the spikes, and sort the hierarchy by time. Also
      look at the allocation column on an ordinary frame. Tell me what is at the top of each.
  - role: user
    content: >-
      Okay wow, it looks like a heart monitor. The regular spikes are all GC.Collect. Normal frames
      are allocating around 90 KB each. There's also one monster when the ferry docks. The worst
      frame in the capture took 214 milliseconds. That one isn't garbage collection, it's something
      else.
    facts: [{id: F2, text: "The worst frame in the capture took 214 milliseconds."}]
  - role: assistant
    content: >-
      So there are at least two problems, which explains why random changes got you nowhere. Save
      that capture as your baseline. Take the regular spikes first: you're producing over five
      megabytes of garbage a second, and the collector has to stop and clear it. Incremental
      collection can spread the pauses out, but the real cure is to allocate almost nothing in a
      normal frame. Which scripts are responsible?
  - role: user
    content: >-
      Biggest is the passenger AI. Every ghost, every frame, does a LINQ query over all the seats,
      orders them by distance and takes the first. Second is the HUD, which rebuilds the coin and
      clock text every frame. Third is something in the water ripples.
  - role: assistant
    content: >-
      All very fixable. A ghost only needs to choose a seat when it boards or loses its place, so
      run the search then, using a plain loop that remembers the nearest. Update the text only when
      the displayed value changes. For the ripples, look for a property that returns an array, such
      as a mesh's vertices, because each access makes a fresh copy. Keep one array and reuse it.
      Make one change at a time and measure after each, committing as you go. It feels slower, but
      you'll know which changes earned their place, and you can leave LINQ alone in menus and
      loading code where it does no harm.
  - role: user
    content: >-
      It was mesh.vertices. Inside the loop. So it copied the whole array once per vertex. I got
      that code from a tutorial with 400,000 views. Down to under 1 KB a frame now and the heart
      monitor has flatlined, in the good way. Monster's still there.
  - role: assistant
    content: >-
      Excellent. Now select the monster frame and open the timeline view. A pause on arrival is
      usually loading, creating lots of objects at once, or compiling a shader on first use. One
      quick test separates them: does it happen every time you reach that dock, or only the first
      time after launching the game?
  - role: user
    content: >-
      Every time, but the first is worse. Timeline shows a big audio load, then a wall of
      Instantiate, then my autosave. It's most obvious at the big town. The level with the worst
      stutter is Candlewick Landing. It has forty-odd ghosts waiting on the pier, each with a
      lantern.
    facts: [{id: F3, text: "The level with the worst stutter is Candlewick Landing."}]
  - role: assistant
    content: >-
      Three jobs have all landed on one frame, and you have a whole river crossing in which to do
      them. Set long music tracks to stream, so they aren't decompressed in one go. Create the crowd
      a few at a time during the approach, hidden in the fog, and return them to a pool afterwards.
      For the save, copy the state on the main thread and write it out in the background.
  - role: user
    content: >-
      The music was set to decompress on load, all of it, and they're six-minute cello pieces. The
      soundtrack was composed by Yevgenia Marsh. She recorded it in an actual boathouse and I refuse
      to compress it into mush. Streaming won't hurt the quality, right?
  - role: assistant
    content: >-
      Right. The load type determines when the audio is decoded, while quality is a separate
      setting. Streaming costs a little processor time and disk access during playback, and saves a
      great deal of memory. Keep short effects such as footsteps and coins preloaded so that they
      play instantly. If tracks need to join seamlessly, schedule the next one slightly ahead of
      time, and listen to the loop points on the slow machine.
  - role: user
    content: >-
      Done. Pooling scares me a bit. I tried it once and got ghosts who remembered their previous
      lives, which is thematically great but they'd board already angry and refuse to pay.
  - role: assistant
    content: >-
      That's the standard pooling bug. Put everything that changes during a ghost's life into one
      small state object, and replace or reset it in a single method whenever the ghost is taken
      from the pool. On return, stop its coroutines and tweens and unsubscribe from events. If it
      still causes trouble, skip the pool and just spread creation over many frames. With a crowd
      that size, that alone may be enough.
  - role: user
    content: >-
      Spreading it out is enough! Two per frame and you can't see it. Background saving makes me
      nervous too. What if someone quits in the middle? I had a tester lose six hours once and he
      was so nice about it that I wanted to die.
  - role: assistant
    content: >-
      Never write over the only good save. Write to a temporary file, flush it, and then replace the
      real one, keeping the previous version as a backup. On loading, fall back to that backup if
      the main file won't parse. Allow only one save at a time, and wait for it to finish when the
      player quits. Then test it by ending the game abruptly during a save, many times over.
  - role: user
    content: >-
      Okay, that's tomorrow's job. The first-visit hitch is smaller now but still there, and it's
      exactly when the fog effect appears. I bought that one. The fog shader comes from an asset
      pack called Murkworks. It has about thirty checkboxes and I have ticked most of them.
    facts: [{id: F4, text: "The fog shader comes from an asset pack called Murkworks."}]
  - role: assistant
    content: >-
      That sounds like the graphics driver compiling the shader the first time it's drawn. Your own
      computer has it cached, so you'd never notice, but every new player will. Draw each effect
      once behind the loading screen, using the same materials and lighting as the real scene, or
      use the engine's warm-up facility for your graphics API. To check the fix, you'll need to
      clear the driver's shader cache between runs.
  - role: user
    content: >-
      Sneaky. Okay, so with the spikes gone I can see that the laptop only manages about 45 fps in
      town anyway. Profiler says it's mostly waiting on Gfx.WaitForPresent, which I assume is the
      computer equivalent of shrugging.
  - id: checkpoint
    role: assistant
    content: >-
      It usually means the processor is waiting for the graphics chip. Halve the resolution as a
      test, and if the frame rate jumps, you are drawing too many pixels. In 2D games the cause is
      nearly always layers of large transparent sprites, each blended over the last. Fog and glows
      are the prime suspects. Try the overdraw view in the editor, and count how many full-screen
      layers you have.
  - role: user
    content: >-
      Seven layers of fog. And each lantern glow is a sprite about a third of the screen wide that's
      almost entirely invisible. The overdraw view is just a white rectangle.
  - role: assistant
    content: >-
      Fog is blurry by nature, so render it into a texture at half or quarter resolution and lay
      that over the scene once. See whether three layers look any different from seven. Shrink the
      glows to the part that can actually be seen, and let distant lanterns share one. Take before
      and after screenshots and show them to somebody without saying which is which, since you're
      too close to judge.
  - role: user
    content: >-
      While I'm in there, the stats window says 600 batches. Is that bad? Someone on Discord told me
      anything over 100 is a war crime. Every ghost is made of separate little images for hat, coat,
      face and luggage, all imported at 2048 because I didn't know what I was doing.
  - role: assistant
    content: >-
      It isn't your bottleneck, so don't chase the number. The image sizes are worth ten minutes,
      though, because integrated graphics share memory with everything else. Cap each at roughly the
      size it appears on screen, and pack the pieces together, which will bring the batches down as
      a side effect. Name the new sprite atlas WardrobeSheet. Leave a few pixels of padding between
      the pieces, or you'll see a thin line of somebody's hat along the edge of a coat.
    facts: [{id: F5, text: "Name the new sprite atlas WardrobeSheet."}]
  - role: user
    content: >-
      My partner Sam picked the cheap one as "moodier". Three years of my life. It's holding sixty
      now. There's still a tiny judder on the boat itself, though, even with a flat frame graph. Am
      I imagining it?
  - role: assistant
    content: >-
      Probably not. Unity's physics runs at fifty steps a second by default, so on a sixty hertz
      display some frames get no new position. Turn on interpolation for the ferry's rigidbody, move
      it only through physics calls, and have the camera follow in LateUpdate. It's a different kind
      of fault from the others, since nothing is slow. Check it on a high refresh rate monitor too
      if you can borrow one.
  - role: user
    content: >-
      ONE DROPDOWN. It's like butter. I've been looking at that judder since the first prototype and
      I thought it was just what boats did.
  - role: assistant
    content: >-
      Enjoy it, and then protect it. Add a debug mode that sails a fixed route with a fixed random
      seed and logs the frame times. Have it report the slowest frame and how many went over budget.
      Run it on the laptop before each release, and let it loop for half an hour once in a while,
      which will reveal memory leaks and what happens when the machine gets hot.
  - role: user
    content: >-
      Will do. Should I be rewriting things with the jobs system and Burst? People on the forums say
      anything else is basically a toy. I have five weeks. The demo will be shown at a festival
      called Pixel Harvest. I get one table, two chairs and a power strip.
    facts: [{id: F6, text: "The demo will be shown at a festival called Pixel Harvest."}]
  - role: assistant
    content: >-
      No. You're hitting the target on your worst hardware, so performance work is finished until a
      measurement says otherwise. Spend the time on what a show demands: getting to the fun within a
      minute, a key that resets everything for the next player, an automatic return to the title
      screen, and coping with a controller being unplugged. Make sure it runs with no network, and
      bring headphones, or nobody will hear that cello.
  - role: user
    content: >-
      The opening currently has four minutes of dialogue before you touch the boat, so, point taken.
      Do I need a graphics options menu?
  - role: assistant
    content: >-
      A small one: resolution, full screen, vertical sync, and a single low or high setting for
      effects. Add a frame cap so that the title screen doesn't run at a thousand frames a second
      and set off people's fans. A switch for camera sway is worth including in a game set on water,
      because some players get motion sick. Every further option is another combination that you
      alone have to test.
  - role: user
    content: >-
      People keep asking if it runs on handhelds. I don't own one. Can I just say yes and hope?
  - role: assistant
    content: >-
      Say that it's untested and that you would love to hear. Somebody at the show is sure to have
      one in their bag, so bring a build on a memory stick. Speed is unlikely to be the problem now.
      The usual failures are text too small to read, a menu that needs a mouse, and a timer that
      leaps forward after the device has been asleep.
  - role: user
    content: >-
      Cool. What about that branch with my week of random changes? There's a custom update manager
      in there that I was pretty proud of.
  - role: assistant
    content: >-
      Leave it where it is. If the profiler ever shows that thousands of Update calls are costing
      you, it will be waiting. Tonight, tag this version, make a release build and play it from
      beginning to end on the laptop without the profiler attached. Write down anything that you
      feel, but don't fix it until morning.
  probes:
  - {question: "What is the nickname of the user's test laptop?", gold: ["Gravy Boat"], facts: [F1], category: name}
  - {question: "How many milliseconds did the worst frame in the capture take?", gold: ["214 milliseconds", "214"], facts: [F2], category: number, after: checkpoint}
  - {question: "Which level has the worst stutter?", gold: ["Candlewick Landing", "Candlewick"], facts: [F3], category: place}
  - {question: "Which asset pack does the fog shader come from?", gold: ["Murkworks"], facts: [F4], category: name, after: checkpoint}
  - {question: "What name did the assistant suggest for the new sprite atlas?", gold: ["WardrobeSheet", "Wardrobe Sheet"], facts: [F5], category: name}
  - {question: "At which festival will the demo be shown?", gold: ["Pixel Harvest"], facts: [F6], category: name}
