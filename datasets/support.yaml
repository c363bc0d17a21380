format_version: 1
description: >-
  Five customer support conversations in which the assistant calls tools and gets bulky results.
  They are model-written fiction: the customers, companies, records and logs are invented.
scripts:
- id: support_01
  domain: support
  turns:
  - role: user
    content: >-
      I ordered a dining table and six chairs from you in September. I have now received five
      chairs, no table top, and two sets of legs. The order number is 88-20417. I have been very
      patient, but I have eleven people coming for my father's eightieth and at present they will be
      eating off a door laid across two trestles from the garage.
  - role: assistant
    content: >-
      I'm sorry, that is a poor result after such a wait. I'll pull up the order and find out where
      each box has gone.
    tool_calls: [{id: call_1, name: get_order, arguments: '{"order": "88-20417"}'}]
  - role: tool
    tool_call_id: call_1
    content: |-
      {"order": "88-20417", "status": "partly_delivered", "channel": "web", "currency": "GBP",
       "lines": [
        {"line": 1, "sku": "TB-OAK-220", "item": "Extending table, oiled oak, seats 8 to 12", "quantity": 1, "price": 1149.00,
         "cartons": ["top with extension leaves", "legs and fixings"]},
        {"line": 2, "sku": "CH-OAK-RUSH", "item": "Ladder back chair with rush seat", "quantity": 6, "price": 139.00,
         "cartons": ["one per chair, fully assembled"]},
        {"line": 3, "sku": "CARE-OIL", "item": "Care kit with oil and cloth", "quantity": 1, "price": 0.00}],
       "payment": {"method": "credit card", "state": "captured in full"},
       "delivery": {"service": "two person, room of choice", "assembly": false, "packaging_removal": true},
       "notes": ["The table top was made at the Skelderby workshop.",
        "Customer was told of a two week delay while the timber finished drying.",
        "Marked complete by the driver, reopened automatically because the carton scans did not match."]}
    facts: [{id: F1, text: "The table top was made at the Skelderby workshop."}]
  - role: assistant
    content: >-
      Our system agrees that the delivery was incomplete, although nobody seems to have acted on
      that. The table should have come as two cartons, one for the top and one for the legs. Could
      you look at the labels on the two boxes of legs and tell me whether both have your name on
      them?
  - role: user
    content: >-
      One has mine. The other has been torn off, apart from a bit of barcode. They're in the hall,
      where I walk into them every morning. I should say I wasn't home for the delivery. The
      delivery was signed for by my lodger, Fenwick Adair. He was in the middle of a work call and
      didn't count anything.
    facts: [{id: F2, text: "The delivery was signed for by my lodger, Fenwick Adair."}]
  - role: assistant
    content: >-
      That doesn't affect your rights, as a signature only shows that a van came. Let me look at the
      individual carton scans.
    tool_calls: [{id: call_2, name: get_carton_scans, arguments: '{"order": "88-20417"}'}]
  - role: tool
    tool_call_id: call_2
    content: |-
      day  time   carton  event       detail
      Mon  06:12  all     PICKED      nine cartons released from the warehouse to the loading bay
      Mon  07:40  1 of 9  HELD        too long for the cage, moved to the oversize lane by hand
      Mon  07:55  2-9     LOADED      trailer sealed, weight within tolerance
      Mon  15:31  2-9     RECEIVED    regional hub, seal intact
      Mon  15:48  8 of 9  EXCEPTION   corner crushed, chair back split, withdrawn for inspection
      Mon  16:05  8 of 9  WRITTEN OFF replacement not raised because the order was locked for routing
      Tue  05:20  extra   LOADED      unlabelled carton added by hand to make up the count
      Tue  05:26  2-7, 9  LOADED      van 14, drop 6 of 11
      Tue  11:17  2-7, 9  DELIVERED   left in the hall at the request of the occupant
      Tue  11:18  order   CLOSED      driver selected "all items delivered"
      Wed  09:02  1 of 9  RECEIVED    arrived on the oversize trailer with no onward route
      Wed  09:30  1 of 9  STORED      The missing table top is being held at the Marlpit Cross depot.
      Fri  18:00  1 of 9  AGEING      no booking found, will be returned to stock after 21 days
    facts: [{id: F3, text: "The missing table top is being held at the Marlpit Cross depot."}]
  - role: assistant
    content: >-
      I've found it. Your table top was too long to travel with the other boxes, arrived a day
      behind them, and has been sitting in storage because the driver had closed the order. The
      sixth chair was damaged on the way and nobody ordered another. The extra legs appear to have
      been put on the van to make the numbers add up. All three mistakes are ours.
  - role: user
    content: >-
      So somebody is sitting somewhere with a table top and no legs. Well, it's a comfort that mine
      exists. Can it be here before the party? That's a week on Saturday. And please don't offer me
      a window of seven in the morning until seven at night, because I teach and I can't take
      another day off.
  - role: assistant
    content: >-
      First I'll stop it from being sent back to stock, and check whether we have a matching chair.
    tool_calls:
    - {id: call_3, name: hold_carton, arguments: '{"order": "88-20417", "carton": 1}'}
    - {id: call_4, name: check_stock, arguments: '{"sku": "CH-OAK-RUSH"}'}
  - role: tool
    tool_call_id: call_3
    content: |-
      {"result": "held", "return_to_stock": "cancelled", "condition_check": "requested",
       "instruction_to_staff": "Open one end, inspect both faces and all corners, photograph, reseal and store flat."}
  - role: tool
    tool_call_id: call_4
    content: |-
      {"sku": "CH-OAK-RUSH", "locations": [
        {"site": "central warehouse", "available": 0, "reserved": 18, "next_batch": "in about five weeks"},
        {"site": "Bath showroom", "available": 1, "condition": "display model, light wear to the seat, no marks on the frame"},
        {"site": "outlet", "available": 2, "condition": "customer returns, smoked finish, will not match oiled oak"}],
       "similar": [{"sku": "CH-OAK-CARVER", "item": "Ladder back armchair with rush seat", "available": 7, "price": 189.00,
         "note": "Same timber, finish and seat height. Arms clear the underside of the extending table."}],
       "substitution_rule": "An agent may supply a dearer item at no charge when the shortage was caused by us."}
  - role: assistant
    content: >-
      The top is safe, and someone will inspect it before it travels. The identical chair is out of
      stock for about five weeks. I can send you a display model with a little wear, or a new
      armchair from the same range at no extra cost. It's the same oak and the same seat height, and
      is meant for the head of the table.
  - role: user
    content: >-
      The one with arms, please. Dad needs something to push himself up on anyway, and he'll think
      it's a throne. I wouldn't have thought of that. Will it look odd having just the one?
  - role: assistant
    content: >-
      Not at all, it's quite a traditional arrangement. I'll add it and look for delivery times
      outside school hours.
    tool_calls: [{id: call_5, name: find_delivery_slots, arguments: '{"order": "88-20417", "add": "CH-OAK-CARVER", "oversize": true}'}]
  - role: tool
    tool_call_id: call_5
    content: |-
      {"vehicle": "long wheelbase with two crew", "consolidation": "armchair can join the top from Monday",
       "slots": [
        {"slot": "S1", "day": "Tuesday", "window": "07:00-13:00", "assembly": true, "risk": "low"},
        {"slot": "S2", "day": "Wednesday", "window": "17:00-20:00", "assembly": true, "risk": "low"},
        {"slot": "S3", "day": "Thursday", "window": "10:00-14:00", "assembly": false, "risk": "low"},
        {"slot": "S4", "day": "Friday", "window": "17:00-20:00", "assembly": false, "risk": "high, last drop on a full route"}],
       "access_questions": ["Is there parking within twenty metres of the door?",
        "Are there stairs or tight turns between the door and the room?",
        "Is there a gate, barrier or entry system?"],
       "carton": {"length_cm": 228, "width_cm": 104, "weight_kg": 61}}
  - role: assistant
    content: >-
      There are evening slots next Wednesday and Friday, both from five until eight. I recommend
      Wednesday, because that crew can assemble the table and it leaves time to put things right if
      anything else goes wrong. The box is well over two metres long. Is there anything they should
      know about parking or getting it into the room?
  - role: user
    content: >-
      Wednesday. They'll never get it round the bend in the hall, so they should come up the back
      lane and in through the French windows. The code for the back gate is 5093. It sticks, so they
      need to lift it as they push. They can park by the garages as long as they don't block the one
      with the red door.
    facts: [{id: F4, text: "The code for the back gate is 5093."}]
  - role: assistant
    content: >-
      Thank you, that will save them a struggle. I'm booking it now with your directions attached.
    tool_calls: [{id: call_6, name: book_delivery, arguments: '{"order": "88-20417", "slot": "S2", "assembly": true, "access_from_chat": true, "collect": "spare legs"}'}]
  - role: tool
    tool_call_id: call_6
    content: |-
      {"result": "booked", "day": "Wednesday", "window": "17:00-20:00", "charge": 0.00,
       "tasks": ["Deliver the table top and one armchair by the rear entrance.",
        "Assemble the table and test the extension with both leaves in place.",
        "Collect one unlabelled carton of legs.", "Remove all packaging, including that from the first visit."],
       "access_details": "stored for the crew and hidden from this view",
       "notifications": ["text on the evening before", "call when thirty minutes away"],
       "close_rule": "The job cannot be closed until every carton has been scanned at the address."}
  - id: checkpoint
    role: assistant
    content: >-
      That's confirmed for Wednesday evening. The crew will bring the top and the armchair, build
      the table, and take away the spare legs along with all the cardboard. They'll ring half an
      hour ahead. Please have them open the table to its full length while they are there, and look
      over the surface in good light before they go.
  - role: user
    content: >-
      I shall have a torch ready. Now, I don't like to be the sort of person who asks, but I paid
      for the whole thing months ago, and I paid extra for the delivery that brought me the wrong
      legs. Is anything going to be done about that?
  - role: assistant
    content: >-
      It's an entirely fair thing to ask. Let me see what I am able to offer.
    tool_calls: [{id: call_7, name: assess_goodwill, arguments: '{"order": "88-20417", "causes": ["late", "incomplete", "damaged"]}'}]
  - role: tool
    tool_call_id: call_7
    content: |-
      {"fault": "company", "previous_claims": "none", "contacts_before_resolution": "several, by email, unanswered",
       "policy": ["Delivery charges are returned whenever an order arrives incomplete.",
        "A further payment is due when the main item cannot be used for more than a week.",
        "A free upgrade does not reduce the payment.",
        "Offer money first. Store credit may be given only if the customer prefers it.",
        "Accepting a payment does not affect the guarantee or the right to reject faulty goods."],
       "decision": "The approved refund for this order is 173 pounds.",
       "includes_delivery_charge": true, "needs_supervisor": false, "shown_to_customer": "as a card in the chat window"}
    facts: [{id: F5, text: "The approved refund for this order is 173 pounds."}]
  - role: assistant
    content: >-
      You should now see a refund offer in the chat window. It covers the delivery charge and the
      time you've been without a table, and it's in addition to the armchair. It would go back to
      your card, and accepting doesn't stop you from complaining if there is a problem on Wednesday.
      I can also see that you emailed us and had no reply, for which I apologise.
  - role: user
    content: >-
      Three times. Yes, that's reasonable, I'll accept it. It will about cover the cake and the
      fizz. While I have you, is there anything I need to do to the table before it's used? There
      will be red wine, and there will be my nephews.
  - role: assistant
    content: >-
      I'll send the refund and fetch the care instructions for that finish.
    tool_calls:
    - {id: call_8, name: issue_refund, arguments: '{"order": "88-20417", "offer": "accepted"}'}
    - {id: call_9, name: get_article, arguments: '{"topic": "oiled oak care"}'}
  - role: tool
    tool_call_id: call_8
    content: |-
      {"result": "submitted", "destination": "original card", "expected": "three to five working days", "receipt": "emailed"}
  - role: tool
    tool_call_id: call_9
    content: |-
      {"title": "Looking after oiled oak", "sections": [
        {"heading": "When it arrives", "text": "The surface has had two coats and is ready to use. A further thin coat improves stain resistance but needs two full days to cure. Keep the table away from radiators."},
        {"heading": "Spills", "text": "Blot at once and wipe with a barely damp cloth. Do not use kitchen sprays. Wet iron or steel, including tins and cast iron pans, leaves black marks on oak."},
        {"heading": "Leaves", "text": "Oak darkens in daylight. Leaves that are stored away will stay paler than the rest of the top."},
        {"heading": "Safety", "text": "Oily cloths can catch fire by themselves. Dry them flat outdoors before throwing them away."}]}
  - role: assistant
    content: >-
      The refund should reach you within five working days. The table is ready to use as it comes,
      but a thin coat from the care kit on Wednesday night would just have time to cure, and will
      help against the wine. Dry the cloth flat outside afterwards, as oily rags can catch fire.
      Keep wet tins and iron pans off the bare wood, since they leave black marks.
  - role: user
    content: >-
      I'll oil it and then cover it with a cloth and not let anyone see it, like my mother would
      have. If the crew can't get me on Wednesday, as I'm sometimes late out of rehearsals, they can
      try next door. The neighbour who holds my spare key is Mrs Okonedo. She's always in and will
      enjoy supervising.
    facts: [{id: F6, text: "The neighbour who holds my spare key is Mrs Okonedo."}]
  - role: assistant
    content: >-
      I'll pass that on to the crew, and set a reminder for our team to check on the job.
    tool_calls: [{id: call_10, name: add_follow_up, arguments: '{"order": "88-20417", "backup_contact_from_chat": true}'}]
  - role: tool
    tool_call_id: call_10
    content: |-
      {"result": "saved", "checks": [
        {"when": "Monday", "task": "Confirm that the top passed inspection and that the armchair has arrived to join it."},
        {"when": "Thursday", "task": "Telephone the customer after four. If anything is missing, send a dedicated van before the weekend."}],
       "stock_query": "Opened to trace the customer whose legs were delivered to this address."}
  - role: assistant
    content: >-
      All done. Someone will confirm on Monday that both pieces are ready, and will ring you on
      Thursday after school to make sure that you have a whole table. We're also looking for the
      owner of those legs. I hope your father has a very happy birthday, and that the door can go
      back on its hinges.
  probes:
  - {question: "At which workshop was the table top made?", gold: ["Skelderby"], facts: [F1], category: place}
  - {question: "Who signed for the delivery?", gold: ["Fenwick Adair", "Fenwick", "Adair"], facts: [F2], category: name}
  - {question: "At which depot was the missing table top being held?", gold: ["Marlpit Cross", "Marlpit"], facts: [F3], category: place, after: checkpoint}
  - {question: "What is the code for the back gate?", gold: ["5093"], facts: [F4], category: code, after: checkpoint}
  - {question: "How much is the approved refund for the order?", gold: ["173 pounds", "173"], facts: [F5], category: amount}
  - {question: "Which neighbour has the user's spare key?", gold: ["Mrs Okonedo", "Okonedo"], facts: [F6], category: name}
- id: support_02
  domain: support
  turns:
  - role: user
    content: >-
      Our deploys on your platform have been failing since this morning and we haven't changed
      anything. I know everyone says that. The project is seed-catalogue, we're a mail order plant
      nursery, and our developer is on a walking holiday with no phone. I'm the one who writes the
      plant descriptions. I only wanted to correct a price.
  - role: assistant
    content: >-
      You may well be right, since builds can break without anyone touching the code. I'll check
      first whether your live site is affected.
    tool_calls: [{id: call_1, name: get_project, arguments: '{"project": "seed-catalogue"}'}]
  - role: tool
    tool_call_id: call_1
    content: |-
      {"project": "seed-catalogue", "plan": "team", "requester_role": "editor with deploy rights",
       "production": {"state": "healthy", "serving": "last successful build", "age_days": 12, "error_rate": 0.0},
       "recent_builds": [
        {"build": 612, "trigger": "content change", "result": "failed", "step": "generate pages"},
        {"build": 611, "trigger": "manual retry", "result": "failed", "step": "generate pages"},
        {"build": 610, "trigger": "content change", "result": "failed", "step": "generate pages"},
        {"build": 609, "trigger": "code push", "result": "succeeded"}],
       "platform_incidents": [], "build_minutes": {"used": 212, "included": 1000}}
  - role: assistant
    content: >-
      Your shop is up and taking orders. When a build fails we carry on serving the last good
      version, so customers see the site as it was twelve days ago. Nothing you did has damaged it.
      The three attempts today all stopped at the same step. How urgent is the price correction?
  - role: user
    content: >-
      Fairly. It's listed at 2.40 and ought to be 24.00, and someone on a gardening forum has
      noticed. The plant with the wrong price is a peony called Madame Orlanne. We have had more
      orders for it since breakfast than in the whole of last year, and they take four years to
      grow.
    facts: [{id: F1, text: "The plant with the wrong price is a peony called Madame Orlanne."}]
  - role: assistant
    content: >-
      Then let's be quick. I'm fetching the full log of the latest attempt. It will look alarming,
      but you don't need to read it.
    tool_calls: [{id: call_2, name: get_build_log, arguments: '{"project": "seed-catalogue", "build": 612}'}]
  - role: tool
    tool_call_id: call_2
    content: |-
      10:41:02 INFO  queue     build accepted, trigger is a content change made in the editor
      10:41:03 INFO  runner    starting a clean container with 2 cores and 4096 MB of memory
      10:41:05 INFO  source    cloning the main branch at depth 1
      10:41:08 INFO  source    checked out the same commit as the last successful build
      10:41:08 INFO  cache     looking for saved dependencies
      10:41:09 WARN  cache     saved dependencies expired after 7 days without use, installing from scratch
      10:41:09 INFO  runtime   using the runtime version given in the project settings
      10:41:11 WARN  install   no lock file in the repository, versions will be resolved afresh
      10:41:26 INFO  install   resolved 684 packages, of which 31 differ from the last successful build
      10:41:44 WARN  install   3 packages are deprecated, run the audit command for details
      10:41:52 INFO  install   finished in 41 seconds
      10:41:53 INFO  env       loaded 6 variables, values are hidden
      10:41:54 INFO  content   connecting to the content store
      10:41:57 INFO  content   fetched 1418 plants, 52 categories and 87 growing guides
      10:41:58 WARN  content   14 plants have no hardiness rating, the default text will be shown
      10:41:58 WARN  content   2 guides link to plants that are no longer listed
      10:41:59 INFO  content   all records passed validation
      10:42:01 INFO  styles    compiled 9 style sheets and removed unused rules
      10:42:06 INFO  scripts   bundled the basket, the search box and the postage calculator
      10:42:07 INFO  pages     generating 1557 pages with 2 workers
      10:42:12 INFO  pages     home, about, delivery and contact pages written
      10:42:14 INFO  pages     category pages written, with filters for soil, shade and height
      10:42:16 WARN  pages     the page for discontinued roses is empty and will be left out of the site map
      10:42:17 INFO  search    index built from common names, botanical names and flower colours
      10:42:18 INFO  redirects 46 old addresses mapped to their current pages
      10:42:19 INFO  pages     growing guides written, 87 of 87
      10:42:20 INFO  images    preparing thumbnails in 3 sizes for 3906 photographs
      10:42:20 WARN  images    the option "concurrency" is no longer recognised and has been ignored
      10:42:31 INFO  images    alpines done, memory in use 1210 MB
      10:42:44 INFO  images    bulbs done, memory in use 1985 MB
      10:42:58 INFO  images    climbers done, memory in use 2740 MB
      10:43:09 WARN  runner    memory is above 80 percent of the limit
      10:43:13 INFO  images    ferns done, memory in use 3455 MB
      10:43:21 WARN  runner    memory is above 95 percent of the limit, the process is slowing down
      10:43:30 ERROR pages     worker 2 stopped responding while resizing grasses
      10:43:31 INFO  pages     restarting worker 2, attempt 1 of 1
      10:43:40 ERROR runner    process ended by the system because it ran out of memory
      10:43:40 ERROR runner    the build command exited with status 137
      10:43:41 INFO  diagnose  comparing this build with the last successful one
      10:43:42 INFO  diagnose  source code is unchanged and project settings are unchanged
      10:43:42 INFO  diagnose  one content record changed, in a numeric field
      10:43:43 INFO  diagnose  The package that broke the build is named thumbwright.
      10:43:43 INFO  diagnose  it moved to a new major version, which opens all images at once by default
      10:43:44 INFO  diagnose  the project accepts any version of it, so the new one was installed
      10:43:44 INFO  diagnose  peak memory in the last successful build was 1320 MB
      10:43:45 INFO  diagnose  the same failure has been seen in other projects this week
      10:43:45 INFO  cache     nothing saved, because the build did not succeed
      10:43:46 INFO  publish   skipped, production continues to serve the previous build
      10:43:46 INFO  notify    failure email sent to the project owner, automatic reply received
      10:43:47 INFO  runner    container removed, 3 build minutes used
    facts: [{id: F2, text: "The package that broke the build is named thumbwright."}]
  - role: assistant
    content: >-
      You really didn't change anything. Your site uses a piece of outside software to make small
      versions of the photographs, and it is set up to fetch the newest edition each time. A new
      edition has come out that tries to open all your pictures at once, and it runs out of memory
      at about the grasses. Your price change just happened to be the first build since then.
  - role: user
    content: >-
      I feel both vindicated and no better off. Can you put the old edition back? I'm nervous about
      touching anything of Duncan's. He has it all just so, and he left a note on his monitor that
      says NO in green marker, without specifying to what.
  - role: assistant
    content: >-
      We should be able to do it without altering any of his code. Let me see what is available for
      your project.
    tool_calls: [{id: call_3, name: list_recovery_options, arguments: '{"project": "seed-catalogue"}'}]
  - role: tool
    tool_call_id: call_3
    content: |-
      {"options": [
        {"option": "reuse_dependencies", "changes_code": false, "allowed_for_requester": true, "cost": "none",
         "summary": "Build with the exact packages recorded for the last successful build.",
         "detail": "The saved dependency snapshot is labelled amber-heron."},
        {"option": "larger_runner", "changes_code": false, "allowed_for_requester": false, "cost": "billed per minute",
         "summary": "Build with more memory. May still fail, and needs approval from the billing owner."},
        {"option": "pin_version", "changes_code": true, "allowed_for_requester": false, "cost": "none",
         "summary": "Commit a lock file to the repository. This is the permanent fix."}],
       "recommended": "reuse_dependencies", "preview_first": true}
    facts: [{id: F3, text: "The saved dependency snapshot is labelled amber-heron."}]
  - role: assistant
    content: >-
      We kept a record of exactly what was used for the last good build, and I can build with that
      again. It's free, your role allows it, and Duncan can undo it with one click. I'd make a
      private preview first, so that you can check it before customers see anything. Shall I go
      ahead?
  - role: user
    content: >-
      Yes please. Two more orders have come in while we've been talking. One man wants thirty.
  - role: assistant
    content: >-
      Starting it now. It should take about three minutes.
    tool_calls: [{id: call_4, name: start_build, arguments: '{"project": "seed-catalogue", "target": "preview", "option": "reuse_dependencies"}'}]
  - role: tool
    tool_call_id: call_4
    content: |-
      {"build": 613, "target": "preview", "result": "succeeded", "seconds": 171, "peak_memory_mb": 1334,
       "pages_written": 1557, "broken_links": 2,
       "differences_from_production": [
        {"kind": "plant page", "change": "price field updated", "edited": "today"},
        {"kind": "category page", "change": "order of items changed when sorted by price", "edited": "today"},
        {"kind": "home page", "change": "new banner reading SPRING SALE TEXT GOES HERE", "edited": "four days ago",
         "state": "marked ready, scheduled for the next build"}],
       "preview_link": "sent to the requester, valid for one day"}
  - role: assistant
    content: >-
      The preview built successfully and your price is corrected. There's one surprise, though. Four
      days ago somebody marked a home page banner as ready, and it would go out along with your
      change. It reads "SPRING SALE TEXT GOES HERE". I assume that you would prefer it didn't?
  - role: user
    content: >-
      Oh good grief. That's the owner, she's been learning the editor. No, please hold that back,
      the sale isn't even decided. The owner of the nursery is Rosalind Thackeray. I'll tell her
      gently. Don't delete it or she'll think she has broken the internet.
    facts: [{id: F4, text: "The owner of the nursery is Rosalind Thackeray."}]
  - role: assistant
    content: >-
      I'll turn it back into a draft, which keeps her work, and then publish the rest.
    tool_calls:
    - {id: call_5, name: set_content_state, arguments: '{"item": "home banner", "state": "draft"}'}
    - {id: call_6, name: start_build, arguments: '{"project": "seed-catalogue", "target": "production", "option": "reuse_dependencies"}'}
  - role: tool
    tool_call_id: call_5
    content: |-
      {"item": "home banner", "previous_state": "ready", "state": "draft", "history_kept": true, "author_notified": false}
  - role: tool
    tool_call_id: call_6
    content: |-
      {"build": 614, "target": "production", "result": "succeeded", "seconds": 166, "published": true,
       "edge_cache": "cleared in all regions", "checks": [
        {"check": "home page loads without the draft banner", "passed": true},
        {"check": "changed plant page shows the new price", "passed": true},
        {"check": "basket accepts an item and reaches the payment page", "passed": true}],
       "rollback": "the previous build stays available for thirty days"}
  - id: checkpoint
    role: assistant
    content: >-
      It's live. The page shows the right price, the banner is out of sight, and our checks got as
      far as the payment page without trouble. Please refresh it on your own screen to be sure.
      Anybody who already has the page open may go on seeing the old figure until they reload.
  - role: user
    content: >-
      Twenty-four pounds! Oh, thank heavens. But another order has just come through at the old
      price, this very minute. How can that be? Has the forum found a back door?
  - role: assistant
    content: >-
      More likely it was already in somebody's basket. I'll look at what your checkout has been
      doing.
    tool_calls: [{id: call_7, name: get_function_log, arguments: '{"project": "seed-catalogue", "function": "checkout", "since": "last publish"}'}]
  - role: tool
    tool_call_id: call_7
    content: |-
      11:09:14 INFO  checkout  started with the price list from the new build
      11:09:31 INFO  checkout  basket with 3 lines priced from the current list, payment session created
      11:09:58 INFO  webhook   payment completed for a session that was created before the publish
      11:09:58 INFO  webhook   order stored at the price fixed when that session began
      11:10:20 WARN  checkout  basket held an out of date price, customer was shown the new total
      11:10:26 INFO  checkout  customer removed the line and left
      11:10:47 WARN  checkout  basket held an out of date price, customer was shown the new total
      11:11:05 INFO  checkout  customer accepted the new total, payment session created
      11:11:30 INFO  summary   sessions opened before the publish stay valid for half an hour at the payment provider
      11:11:30 INFO  summary   In all, 219 orders were placed at the wrong price.
      11:11:30 INFO  summary   no requests with altered prices were detected
    facts: [{id: F5, text: "In all, 219 orders were placed at the wrong price."}]
  - role: assistant
    content: >-
      There's no back door. That customer had reached the payment page before we published, and the
      price is held there for half an hour. One or two more may trickle in, and then it will stop.
      Everyone else is being shown the new total before paying, and one of them has just gone ahead
      at full price.
  - role: user
    content: >-
      Bless that person. What do we do about all the others? We haven't got that many plants, even
      if we wanted to be noble about it. Can you cancel them from your end?
  - role: assistant
    content: >-
      I can't, because the payments are with your payment provider and we only host the site.
      Whether you have to honour them depends on your terms of sale, which often say that an order
      is accepted only on dispatch, so the owner should check those before deciding. I'd ask the
      packing shed to hold them for now. What I can do is give you a list to work from.
  - role: user
    content: >-
      A list would be marvellous. I've shouted across to the shed. And could you write something for
      Duncan, in his language, so that I don't have to explain it? I'd only say that the grasses
      were too big.
  - role: assistant
    content: >-
      That isn't far off. I'll prepare both.
    tool_calls:
    - {id: call_8, name: export_orders, arguments: '{"project": "seed-catalogue", "filter": "old price"}'}
    - {id: call_9, name: add_project_note, arguments: '{"project": "seed-catalogue", "summarise": "this conversation"}'}
  - role: tool
    tool_call_id: call_8
    content: |-
      {"result": "ready", "format": "spreadsheet", "columns": ["order", "time", "quantity", "other items in the order", "email"],
       "location": "Downloads tab of the dashboard", "expires": "after two days", "refreshes_on_download": true,
       "warning": "This file holds personal data. Share it only with staff who need it."}
  - role: tool
    tool_call_id: call_9
    content: |-
      {"result": "pinned to the dashboard", "note": [
        "Builds ran out of memory after an unpinned image dependency moved to a new major version.",
        "With the editor's consent, builds now reuse the packages from the last good build. No code was changed.",
        "To fix this for good, commit a lock file and then switch the override off in the build settings.",
        "A placeholder banner was returned to draft."],
       "override": "The temporary build override expires on 9 April."}
    facts: [{id: F6, text: "The temporary build override expires on 9 April."}]
  - role: assistant
    content: >-
      The list is in the Downloads tab. Fetch it in half an hour so that it includes any stragglers,
      and note that some of those people ordered other plants as well. Duncan will find a note on
      the dashboard with the cause and the permanent fix. Until he's back, you can edit and publish
      as usual.
  - role: user
    content: >-
      Thank you. I'm going to have a cup of tea and then write the most charming apology in the
      history of horticulture. Perhaps with a free packet of sweet peas.
  - role: assistant
    content: >-
      Sweet peas sound like an excellent idea. If you send it to everyone at once, use your mailing
      system or blind copies, so that the customers don't see each other's addresses. And it might
      be worth posting the same words on that forum, since it is evidently well read.
  probes:
  - {question: "What is the name of the peony that had the wrong price?", gold: ["Madame Orlanne", "Orlanne"], facts: [F1], category: name, after: checkpoint}
  - {question: "What is the name of the package that broke the build?", gold: ["thumbwright"], facts: [F2], category: code}
  - {question: "What is the label of the saved dependency snapshot?", gold: ["amber-heron"], facts: [F3], category: code}
  - {question: "Who owns the nursery?", gold: ["Rosalind Thackeray", "Thackeray", "Rosalind"], facts: [F4], category: name, after: checkpoint}
  - {question: "How many orders were placed at the wrong price?", gold: ["219"], facts: [F5], category: number}
  - {question: "On what date does the temporary build override expire?", gold: ["9 April", "April 9"], facts: [F6], category: date}
- id: support_03
  domain: support
  turns:
  - role: user
    content: >-
      My internet drops out every evening and I've had enough. I teach violin online and I've had to
      refund three lessons this week. My home wifi network is named Rosin Cloud. Before you ask, I
      have turned it off and on again, I've done it so often the button is wearing smooth. I'm
      signed in, so you should be able to see my account.
    facts: [{id: F1, text: "My home wifi network is named Rosin Cloud."}]
  - role: assistant
    content: >-
      I can, and I won't ask you to restart anything. I'm sorry about the lessons. Let me begin with
      the history of your line, which will show whether the trouble is inside the house or outside
      it.
    tool_calls: [{id: call_1, name: get_line_history, arguments: '{"days": 7}'}]
  - role: tool
    tool_call_id: call_1
    content: |-
      {"product": "fibre to the cabinet, copper to the premises", "estimated_length_m": 540,
       "sync_mbps": {"down_now": 41.2, "down_usual": 62.0, "up_now": 8.1, "up_usual": 17.5},
       "days": [
        {"day": "Thu", "drops": 6, "first": "16:52", "last": "22:40", "errors": "high after dusk"},
        {"day": "Fri", "drops": 9, "first": "16:49", "last": "22:55", "errors": "high after dusk"},
        {"day": "Sat", "drops": 8, "first": "16:50", "last": "22:58", "errors": "high after dusk"},
        {"day": "Sun", "drops": 7, "first": "16:47", "last": "22:31", "errors": "high after dusk"},
        {"day": "Mon", "drops": 11, "first": "16:46", "last": "22:57", "errors": "high after dusk"},
        {"day": "Tue", "drops": 8, "first": "16:44", "last": "22:49", "errors": "high after dusk"}],
       "daytime": "no errors and no drops", "congestion": "none on this exchange",
       "line_management": "speed lowered automatically in an attempt to keep the connection stable"}
  - role: assistant
    content: >-
      You aren't imagining it. The line itself is disconnecting up to eleven times a night, so this
      isn't your wifi or your computer. The pattern is striking: it's perfect all day, starts
      failing at about a quarter to five, and recovers by eleven. It also begins a minute or two
      earlier each day. When did you first notice it?
  - role: user
    content: >-
      About three weeks ago. A quarter to five is exactly when my after-school pupils start, which
      is why I assumed it was everybody on the street watching television at once. Your colleague
      last week said it was my thick walls and sold me a booster.
  - role: assistant
    content: >-
      Walls don't get thicker in the evening. I'll look at that earlier contact and run a test on
      the copper.
    tool_calls:
    - {id: call_2, name: get_contact_history, arguments: '{"days": 30}'}
    - {id: call_3, name: run_line_test, arguments: '{"intrusive": false}'}
  - role: tool
    tool_call_id: call_2
    content: |-
      {"contacts": [
        {"channel": "phone", "minutes": 34, "reason": "connection drops during video calls",
         "checks_made": "none recorded", "advice": "restart the router and move it away from the fish tank", "outcome": "closed"},
        {"channel": "phone", "minutes": 22, "reason": "same problem, customer says there is no fish tank",
         "checks_made": "speed test at midday, passed", "advice": "poor wireless coverage suspected",
         "sale": "The wifi booster sold to the customer is the Halo Reach.",
         "terms": "monthly rental added to the bill, still within the cancellation period", "outcome": "closed"}],
       "fault_raised": false, "complaint_raised": false}
    facts: [{id: F2, text: "The wifi booster sold to the customer is the Halo Reach."}]
  - role: tool
    tool_call_id: call_3
    content: |-
      test                 result  comment
      continuity           PASS    both wires are intact from the cabinet to the socket
      insulation           PASS    no sign of water in the joints
      foreign voltage      PASS    no contact with another line
      balance              FAIR    slightly outside the ideal range, may pick up interference
      bridged tap          FOUND   unused extension wiring is probably connected inside the premises
      noise now            PASS    quiet at the time of the test
      noise history        FAIL    strong repeating bursts in the evenings, typical of a faulty power supply
      overall              REFER   electrical interference suspected, source unknown
  - role: assistant
    content: >-
      The cable is sound, but in the evenings it's being swamped by electrical noise, the kind given
      off by a failing power adapter. Since it follows the sunset, I suspect something that comes on
      automatically at dusk. The booster could never have helped, and I'll deal with that shortly.
      Have you put up any new lights, or anything with a timer or a sensor?
  - role: user
    content: >-
      Not me, I haven't bought anything electrical since a toaster in the spring. There's an old
      phone socket in the bedroom that I never use, if that's relevant. Is it only my house? The
      woman downstairs was complaining about something on the stairs the other day, but she
      generally is.
  - role: assistant
    content: >-
      The old socket is relevant, as its wire can act like an aerial. I'll see whether other lines
      near you show the same pattern.
    tool_calls: [{id: call_4, name: compare_nearby_lines, arguments: '{"anonymise": true}'}]
  - role: tool
    tool_call_id: call_4
    content: |-
      {"cabinet": "The customer's line is served by street cabinet PX-64.",
       "groups": [
        {"position": "same pole as the customer", "lines": 8, "affected": 6, "severity": "frequent drops"},
        {"position": "next pole to the north", "lines": 10, "affected": 3, "severity": "errors without drops"},
        {"position": "next pole to the south", "lines": 7, "affected": 0, "severity": "none"},
        {"position": "underground feeds", "lines": 112, "affected": 0, "severity": "none"}],
       "onset": "all affected lines began on the same evening", "start_time": "follows local sunset", "end_time": "fixed, as if on a timer",
       "street_lighting": "stays on all night, so does not match", "planned_works": [],
       "assessment": "One source close to the pole, probably at the front of a building. Meets the threshold for a specialist visit."}
    facts: [{id: F3, text: "The customer's line is served by street cabinet PX-64."}]
  - role: assistant
    content: >-
      It isn't only you. Most of the lines on your telegraph pole started suffering on the same
      evening, so the source is probably close to it and not in your flat. It isn't the street
      lamps, because they stay on all night. Can you think of anything nearby that lights up at dusk
      and goes off at about eleven?
  - role: user
    content: >-
      Oh! Oh, I can. There's a new takeaway right by the pole, with a huge pink sign that flickers.
      It opened about three weeks ago. The takeaway with the flickering sign is called Noodle Baron.
      I've been eating there to console myself about the internet. Should I go down and tell them to
      switch it off?
    facts: [{id: F4, text: "The takeaway with the flickering sign is called Noodle Baron."}]
  - role: assistant
    content: >-
      That's a strong suspect, but it isn't proof, so I would leave the conversation to an engineer
      who can measure it. I'll request a specialist and pass on what you have seen.
    tool_calls: [{id: call_5, name: raise_fault, arguments: '{"type": "electrical interference", "include_customer_observation": true}'}]
  - role: tool
    tool_call_id: call_5
    content: |-
      {"result": "raised", "priority": "several customers affected", "charge_to_customer": "none",
       "skills": "interference tracing with a spectrum analyser", "must_attend": "after sunset, while the fault is present",
       "appointments": [
        {"slot": "A", "day": "Friday", "window": "16:00-19:00", "access_needed_minutes": 20},
        {"slot": "B", "day": "next Tuesday", "window": "16:00-19:00", "access_needed_minutes": 20}],
       "work_plan": ["Measure the noise at the master socket.", "Disconnect the unused extension with the customer's permission.",
        "Trace the source from the street.", "Ask its owner to switch it off briefly to confirm the diagnosis."],
       "limit": "Engineers cannot repair or disconnect equipment that belongs to a third party."}
  - role: assistant
    content: >-
      I can have someone there this Friday or next Tuesday, between four and seven, because they
      need to come while it's happening. They would be in your flat for about twenty minutes, and
      the line will be off for part of that. There's no charge. If it is the sign, the owner will
      have to get it repaired, which is usually a cheap part.
  - role: user
    content: >-
      Friday. I'll move my five o'clock. But what do I do until then, and for however long it takes
      them to mend it? I've got a girl with her Grade 8 coming up and I cannot keep freezing in the
      middle of her Bach.
  - role: assistant
    content: >-
      I'll book Friday and check whether we can lend you a mobile connection in the meantime.
    tool_calls:
    - {id: call_6, name: book_engineer, arguments: '{"slot": "A"}'}
    - {id: call_7, name: check_mobile_backup, arguments: '{"use": "video calls"}'}
  - role: tool
    tool_call_id: call_6
    content: |-
      {"result": "booked", "day": "Friday", "window": "16:00-19:00", "adult_must_be_present": true, "reminder": "text on the morning of the visit"}
  - role: tool
    tool_call_id: call_7
    content: |-
      {"eligible": true, "reason": "open fault with repeated loss of service", "device": "loan hub with unlimited data",
       "coverage": {"outdoor": "strong", "indoor": "good near windows facing east", "evening_down_mbps": 35, "evening_up_mbps": 12, "latency_ms": 45},
       "dispatch": "tomorrow before noon if ordered today", "fits_letterbox": false,
       "setup": ["Place the hub on a window sill and plug it in.", "Wait for a steady blue light.",
        "Connect the computer directly with the cable supplied.", "Leave the main router on so that the line can still be monitored."],
       "return": "prepaid bag, within two weeks of the fault being closed"}
  - id: checkpoint
    role: assistant
    content: >-
      The engineer is booked. I can also lend you a mobile hub, free, to arrive tomorrow morning. It
      doesn't use the phone line at all, and the signal at your address should be ample for video
      lessons. Put it on a window sill facing east and connect your computer by cable. Please leave
      the ordinary router switched on, so that we can keep recording the fault.
  - role: user
    content: >-
      Yes, send it, that's the first useful thing anyone has offered. East is the kitchen, but I can
      teach from the kitchen, the acoustic's rather good. Now what about this booster I'm apparently
      renting? And I don't see why I should pay full whack for three weeks of this.
  - role: assistant
    content: >-
      Nor do I. I'll order the hub and review your bill.
    tool_calls:
    - {id: call_8, name: order_loan_hub, arguments: '{}'}
    - {id: call_9, name: review_charges, arguments: '{"cancel": "booster", "backdate_fault": true}'}
  - role: tool
    tool_call_id: call_8
    content: |-
      {"result": "ordered", "delivery": "tomorrow before noon", "signature_needed": true, "tracking": "sent by text"}
  - role: tool
    tool_call_id: call_9
    content: |-
      {"booster": {"rental": "cancelled from the start", "setup_fee": "reversed", "return": "use the same bag as the loan hub"},
       "contract": {"finding": "The sale restarted the minimum term without a record of consent.", "action": "original end date restored"},
       "fault_start": "moved back to the first call", "automatic_compensation": "does not apply, because service was never lost for a whole day",
       "credit": "The credit applied to the account is 73 pounds.",
       "appears_on": "next bill", "further_review": "when the fault is closed",
       "lost_earnings": "Not covered by the home broadband terms. May be raised through the complaints process."}
    facts: [{id: F5, text: "The credit applied to the account is 73 pounds."}]
  - role: assistant
    content: >-
      The booster is cancelled as though you had never had it, and there's a credit on your account,
      which you can see on the billing page now. I also found that the sale had restarted your
      minimum contract term, with no record of your agreeing to that. I've put the original end date
      back. I can't repay the lessons you refunded, but you can ask for that through a formal
      complaint.
  - role: user
    content: >-
      It did WHAT? Nobody said a word about that. Yes, I would like to complain, not about you. And
      is there any prospect of getting off this ancient bit of copper altogether? I keep seeing vans
      with reels of purple cable.
  - role: assistant
    content: >-
      You're right to. I'll open the complaint and check the plans for your street.
    tool_calls:
    - {id: call_10, name: open_complaint, arguments: '{"about": ["misdiagnosis", "contract extended", "lost lessons"]}'}
    - {id: call_11, name: check_fibre_plans, arguments: '{}'}
  - role: tool
    tool_call_id: call_10
    content: |-
      {"result": "opened", "handler": "The complaint has been assigned to Leopold Nwosu.",
       "first_response": "within five working days, by phone before three or by email", "call_recordings": "preserved",
       "evidence_wanted": "records of the refunded lessons, with the names of pupils removed",
       "escalation": "The customer may go to the independent ombudsman if the matter is not resolved."}
    facts: [{id: F6, text: "The complaint has been assigned to Leopold Nwosu."}]
  - role: tool
    tool_call_id: call_11
    content: |-
      {"full_fibre": "planned", "stage": "poles surveyed, cable not yet installed", "estimate": "late spring, not guaranteed",
       "building": "flats, so permission from the freeholder is needed", "early_upgrade_fee": "none"}
  - role: assistant
    content: >-
      The complaint is open, and you'll hear within five working days. Keep a record of the refunds,
      without your pupils' names. Full fibre is planned for your street in late spring, though that
      date could slip. It carries light instead of electricity, so no sign could disturb it. You'll
      need your freeholder's permission, which is worth asking for early.
  - role: user
    content: >-
      Would I be better off just leaving? Another company put a leaflet through the door promising
      the earth for less money, with a picture of a family all laughing at a tablet. I don't mean to
      be rude when you've been so helpful, but I have to earn a living.
      Two of the parents have started asking, very nicely, whether I know any teachers who do home
      visits, and I know what that means.
  - role: assistant
    content: >-
      It's a sensible question. Ask them whether they would use the same copper line, because most
      providers here do, and then you would have the same interference and a new fault to report
      from the beginning. A company with its own cable would avoid it. If we can't restore the
      minimum speed in your contract within a month, you can leave without a fee, so I would see
      what Friday brings before deciding.
  - role: user
    content: >-
      My freeholder takes a year to answer a letter, so I'll write tonight. If the sign gets fixed,
      will my speed come back by itself? It's been sluggish even in the mornings.
  - role: assistant
    content: >-
      It would creep back over a week or two, because our equipment has slowed the line to protect
      it and is cautious about speeding up again. The engineer can reset that once the noise has
      gone, so do remind them. For tonight, your phone's hotspot is likely to be steadier than the
      broadband. I hope the Bach gets through uninterrupted.
  probes:
  - {question: "What is the name of the user's home wifi network?", gold: ["Rosin Cloud"], facts: [F1], category: name}
  - {question: "Which wifi booster was sold to the customer?", gold: ["Halo Reach"], facts: [F2], category: name, after: checkpoint}
  - {question: "Which street cabinet serves the customer's line?", gold: ["PX-64"], facts: [F3], category: code}
  - {question: "What is the takeaway with the flickering sign called?", gold: ["Noodle Baron"], facts: [F4], category: name, after: checkpoint}
  - {question: "How much credit was applied to the account?", gold: ["73 pounds", "73"], facts: [F5], category: amount}
  - {question: "To whom has the complaint been assigned?", gold: ["Leopold Nwosu", "Nwosu", "Leopold"], facts: [F6], category: name}
- id: support_04
  domain: support
  turns:
  - role: user
    content: >-
      Hi, I do the books for a landscaping company and we use your payroll service. It's payday, and
      one of our crew leads just called from a job site to say he didn't get paid. Everyone else
      seems to have. His name's Mateo, employee 0031. His rent comes out Monday, so I need to fix
      this today.
  - role: assistant
    content: >-
      Let's find it. You're signed in as the payroll administrator, so I can look at this week's run
      and follow his payment from there.
    tool_calls: [{id: call_1, name: get_pay_run, arguments: '{"run": "latest"}'}]
  - role: tool
    tool_call_id: call_1
    content: |-
      {"run": "regular, every two weeks", "status": "completed with exceptions", "submitted": "Tuesday 14:22", "employees": 19,
       "funding": {"state": "settled", "source": "The company funds its payroll from an account at Larchmont Savings."},
       "totals": {"gross": 41870.25, "employee_taxes": 7902.11, "deductions": 2214.60, "net": 31753.54},
       "payments": [
        {"method": "direct deposit", "count": 16, "state": "posted"},
        {"method": "paper check", "count": 2, "state": "printed by the employer"},
        {"method": "direct deposit", "count": 1, "state": "returned", "employee": "0031"}],
       "tax_deposits": "scheduled and not affected by the exception",
       "alerts": [{"text": "One payment was returned.", "sent_to": "company owner", "opened": false}]}
    facts: [{id: F1, text: "The company funds its payroll from an account at Larchmont Savings."}]
  - role: assistant
    content: >-
      He was included in the run and the money went out, but the receiving bank sent it back. An
      alert went to the owner, who hasn't opened it. I'll get the reason for the return.
    tool_calls: [{id: call_2, name: trace_payment, arguments: '{"employee": "0031", "run": "latest"}'}]
  - role: tool
    tool_call_id: call_2
    content: |-
      Tue 14:22 CREATED    net pay calculated from 80 regular hours and 6.5 overtime hours
      Tue 14:22 NOTICE     destination differs from the one used in the previous run
      Tue 17:00 BATCHED    included in the evening file with an effective date of Friday
      Wed 06:10 ACCEPTED   file acknowledged by the originating bank
      Thu 04:45 DELIVERED  entry passed to the receiving institution, a prepaid card issuer
      Thu 19:30 RETURNED   account frozen by the receiving institution
      Fri 05:15 RECEIVED   funds are back in the payroll clearing account
      Fri 05:15 HELD       The returned paycheck amounts to 1,947 dollars.
      Fri 05:16 BLOCKED    automatic retry is not permitted for this kind of return
      Fri 05:16 ADVICE     confirm the destination with the employee before reissuing
    facts: [{id: F2, text: "The returned paycheck amounts to 1,947 dollars."}]
  - role: assistant
    content: >-
      The money is safe with us. But it was sent to a different account from his usual one, a
      prepaid card that its issuer has since frozen. Did Mateo ask to change his direct deposit
      recently? If so, how did the request reach you?
  - role: user
    content: >-
      Yes, he emailed last week and said he'd switched banks. I put it in myself. It was very
      polite. Actually, now that I say that, Mateo has never sent me an email in his life, he sends
      pictures of receipts with his thumb in them. Oh no.
  - role: assistant
    content: >-
      That may have been an impersonation, which is a very common trick. Don't reply to the email or
      delete it. I'm going to check for any other changes on the account.
    tool_calls: [{id: call_3, name: get_audit_log, arguments: '{"days": 30}'}]
  - role: tool
    tool_call_id: call_3
    content: |-
      {"events": [
        {"days_ago": 24, "actor": "administrator", "action": "added a seasonal employee", "device": "known office computer"},
        {"days_ago": 17, "actor": "administrator", "action": "submitted a regular pay run", "device": "known office computer"},
        {"days_ago": 12, "actor": "employee 0012", "action": "changed tax withholding", "device": "known phone"},
        {"days_ago": 8, "actor": "administrator", "action": "replaced the bank account of employee 0031", "device": "known office computer",
         "employee_notified": "no, because no phone or email is on file"},
        {"days_ago": 3, "actor": "administrator", "action": "submitted a regular pay run", "device": "known office computer"},
        {"days_ago": 1, "actor": "administrator", "action": "replaced the bank account of employee 0007", "device": "known office computer",
         "employee_notified": "by email, not opened", "takes_effect": "next pay run", "institution": "same prepaid card issuer"}],
       "failed_sign_ins": 0, "new_devices": 0, "data_exports": 0,
       "two_step_sign_in": {"administrator": "on", "owner": "off"}}
  - role: assistant
    content: >-
      There's no sign that anyone else has signed in to your payroll account. However, a second bank
      change was entered yesterday, for employee 0007, and it points to the same card issuer. No
      money has gone there yet. Did that request also come by email?
  - role: user
    content: >-
      Yes. That's Carol Ann, our designer. Same wording, now that I look, "kindly update before the
      next cycle". I feel sick. Both fake emails came from a domain called swiftpostbox. It only
      showed their names on my screen, I had to click to see the address. I've been doing this job
      for fourteen years.
    facts: [{id: F3, text: "Both fake emails came from a domain called swiftpostbox."}]
  - role: assistant
    content: >-
      They are designed to get past experienced people, and no money has been lost. Please call each
      of them on a number you already have, and ask whether they requested a change and whether
      their old account is still open. While you do that, I'll suspend both new accounts.
    tool_calls: [{id: call_4, name: suspend_bank_details, arguments: '{"employees": ["0031", "0007"]}'}]
  - role: tool
    tool_call_id: call_4
    content: |-
      {"result": "suspended", "payments_blocked": true, "previous_details": "kept and can be restored by the administrator",
       "risk_team": {"notified": true, "case": "The fraud case has the reference FR-30862.",
        "next_steps": ["Both destination accounts will be blocked for every employer on the platform.",
         "The card issuer will be told that the accounts were used in an attempted diversion.",
         "An analyst may ask for the original messages with their full headers."]},
       "reminder": "Staff will never ask the customer for a password or a sign-in code."}
    facts: [{id: F4, text: "The fraud case has the reference FR-30862."}]
  - role: user
    content: >-
      Okay, I got them both. Neither one asked for anything. Carol Ann was in the next room the
      whole time, I could have just leaned over. Both old accounts are open, and Mateo read me the
      last four digits off his checkbook and they match what we had before. Put them back, please.
  - role: assistant
    content: >-
      Thank you for checking. I'll restore both, and see how fast we can get his pay to him.
    tool_calls:
    - {id: call_5, name: restore_bank_details, arguments: '{"employees": ["0031", "0007"], "verified_by": "voice"}'}
    - {id: call_6, name: list_reissue_options, arguments: '{"employee": "0031"}'}
  - role: tool
    tool_call_id: call_5
    content: |-
      {"result": "restored", "accounts": [
        {"employee": "0031", "type": "checking", "history": "paid successfully for four years", "test_deposit_needed": false},
        {"employee": "0007", "type": "checking", "history": "paid successfully for six years", "test_deposit_needed": false}]}
  - role: tool
    tool_call_id: call_6
    content: |-
      {"options": [
        {"method": "same day deposit", "cutoff": "13:00 today", "minutes_left": 48, "arrives": "by the end of the banking day", "fee": "waived"},
        {"method": "standard deposit", "cutoff": "17:00 today", "arrives": "Tuesday", "fee": "none"},
        {"method": "check written by the employer", "arrives": "when handed over, but the bank may place a hold on it",
         "note": "The returned funds would go back to the company in about three days."}],
       "taxes": "Already recorded with the original pay run. Do not create a second run, which would count the wages twice.",
       "pay_stub": "unchanged"}
  - role: assistant
    content: >-
      Both are back as they were. I can send his pay by same day deposit, with no fee, if you
      approve it in the next three quarters of an hour. It should be in his account by this evening.
      It uses the money that came back, so the company isn't charged again, and you shouldn't run an
      extra payroll for it.
  - role: user
    content: >-
      Approved, do it, go.
  - role: assistant
    content: >-
      Sending it now.
    tool_calls: [{id: call_7, name: reissue_payment, arguments: '{"employee": "0031", "method": "same day deposit"}'}]
  - role: tool
    tool_call_id: call_7
    content: |-
      {"result": "accepted", "window": "afternoon settlement", "destination": "restored checking account", "clearing_balance": 0.00,
       "letter": {"available": true, "location": "Documents tab",
        "purpose": "Confirms that the wages were delayed through no fault of the employee, for a landlord or a bank."},
       "monitoring": "The administrator will be texted when the payment settles, or at once if it is returned."}
  - id: checkpoint
    role: assistant
    content: >-
      It's on its way, and you'll get a text when it settles. You can tell Mateo to look after five.
      There's also a letter in your Documents tab confirming that the delay wasn't his fault, in
      case anything bounced this morning and he wants to ask his bank to waive the fee.
  - role: user
    content: >-
      He's asking if we can just give him some cash from the office to get through the afternoon,
      because his truck is on empty and his daughter has a birthday thing tonight. We've got a petty
      cash box. Is that going to mess up anything on your end? I don't want to fix one problem by
      making a tax problem.
  - role: assistant
    content: >-
      It won't affect the deposit. Treat it as a short advance: write down the amount and the date,
      and have him sign to say how he'll pay it back. If he returns it directly, it never needs to
      touch payroll. If you'd prefer to take it out of his next check, get his written permission
      first and look at your state's rules on deductions. Should the owner decide to let him keep it
      as an apology, it becomes taxable pay, and you would add it to the next run as a bonus.
  - role: user
    content: >-
      Advance, signed, got it. He says no hard feelings and that he'd never use the word "kindly".
      I'm going to hear about this at every holiday party until I retire, and honestly I'll have
      earned it.
  - role: assistant
    content: >-
      He has a point about the wording, though the next one may be better written. It's safer to go
      by what a message asks for than by how it sounds. Anything that changes where money goes
      deserves a phone call, however ordinary it looks and whoever it seems to be from.
  - role: user
    content: >-
      Thank you. Now I have to tell the owner, and I'd like to walk in with a plan instead of just a
      face. How do I make sure that I can't do this again, even on a bad day? And how did they know
      who works here?
  - role: assistant
    content: >-
      Often from a staff page on the company website, or from social media. Let me see which
      protections you have available.
    tool_calls: [{id: call_8, name: get_security_settings, arguments: '{}'}]
  - role: tool
    tool_call_id: call_8
    content: |-
      {"settings": [
        {"name": "employee confirms bank changes", "state": "off", "effect": "A change waits until the employee approves it from a phone already on file."},
        {"name": "second approver", "state": "off", "effect": "Another named person must approve bank changes made by an administrator."},
        {"name": "waiting period", "state": "off", "effect": "A new account is not used until three business days have passed."},
        {"name": "prepaid card warning", "state": "off", "effect": "Warns about prepaid accounts without blocking employees who rely on them."},
        {"name": "returned payment alerts", "state": "owner only", "effect": "Can also be sent to administrators by text."}],
       "gaps": ["Seven employees have no phone number on file.", "The owner signs in with a password alone."],
       "languages_for_employee_messages": ["English", "Spanish"], "extra_cost": "none"}
  - role: assistant
    content: >-
      There are five settings I'd change, all free. The most useful makes the employee confirm any
      bank change from their own phone, which would have stopped both of these. You would need to
      collect numbers for seven people, in person. I'd also add a second approver, a short waiting
      period and a warning for prepaid cards, and send the alerts to you. The owner should turn on
      two-step sign-in.
  - role: user
    content: >-
      Turn them all on. Not the owner for approvals, though, he's on an excavator all day and
      doesn't read anything, as we've seen. Our second approver will be Yolanda Pruszynski. She runs
      the office and already has a login. She trusts no one, it's wonderful.
    facts: [{id: F5, text: "Our second approver will be Yolanda Pruszynski."}]
  - role: assistant
    content: >-
      She sounds well suited. I'll apply those, and get you our checklist for reporting the attempt.
    tool_calls:
    - {id: call_9, name: update_security_settings, arguments: '{"enable": "all", "approver": "office manager"}'}
    - {id: call_10, name: get_article, arguments: '{"topic": "after a payroll diversion attempt"}'}
  - role: tool
    tool_call_id: call_9
    content: |-
      {"result": "saved", "active_now": ["employee confirmation", "waiting period", "prepaid card warning", "alerts to the administrator"],
       "pending": ["The second approver must accept an invitation."], "owner_notified": true}
  - role: tool
    tool_call_id: call_10
    content: |-
      {"title": "After a payroll diversion attempt", "steps": [
        "Keep the original messages. Forward them as attachments so that the headers survive.",
        "Check whether any reply included a pay stub, a tax form or personal details. If so, tell the employee and seek advice on notification duties.",
        "Have your email provider look for unfamiliar sign-ins and forwarding rules.",
        "Report the attempt to the federal internet crime center, even if nothing was lost.",
        "Warn whoever pays suppliers, as the same senders often try false invoices next."],
       "training": "The free fraud course for payroll staff is titled Pause Before Paying."}
    facts: [{id: F6, text: "The free fraud course for payroll staff is titled Pause Before Paying."}]
  - role: assistant
    content: >-
      Everything is on, apart from the approver's invitation, which she needs to accept. I've put
      the checklist in your Documents tab. One item on it matters right away: when you answered
      those emails, did you attach anything, such as a pay stub or a form with personal details on
      it?
  - role: user
    content: >-
      Just checked my sent folder. I wrote "All set, have a great weekend!" with a smiley face. To a
      criminal. Twice. But no attachments.
  - role: assistant
    content: >-
      Then all they got was good manners. Have whoever manages your email check for unfamiliar
      forwarding rules, and be suspicious of any supplier announcing new bank details in the next
      few weeks. You can tell the owner that two attempts were made, that nothing was lost, that
      Mateo's pay has been sent again, and that the gap is being closed today.
  probes:
  - {question: "At which bank is the account that funds the company's payroll?", gold: ["Larchmont Savings", "Larchmont"], facts: [F1], category: name}
  - {question: "How much was the returned paycheck?", gold: ["1,947 dollars", "1,947"], facts: [F2], category: amount, after: checkpoint}
  - {question: "From which domain did the fake emails come?", gold: ["swiftpostbox"], facts: [F3], category: code}
  - {question: "What is the reference of the fraud case?", gold: ["FR-30862", "30862"], facts: [F4], category: code, after: checkpoint}
  - {question: "Who will be the second approver?", gold: ["Yolanda Pruszynski", "Yolanda", "Pruszynski"], facts: [F5], category: name}
  - {question: "What is the title of the free fraud course for payroll staff?", gold: ["Pause Before Paying"], facts: [F6], category: name}
- id: support_05
  domain: support
  turns:
  - role: user
    content: >-
      Good morning. I have received an electricity bill for 1,112 euro for two months. I am a
      widower in a two-bedroom bungalow and it is normally about 150. I have not taken up smelting.
      My daughter set up this chat for me and has gone to work, so you will have to bear with my
      typing.
  - role: assistant
    content: >-
      Good morning, and take all the time you need. That is a very large jump, and I'd like to
      understand it before you pay anything. I'll start with the bill itself.
    tool_calls: [{id: call_1, name: get_bills, arguments: '{"count": 5}'}]
  - role: tool
    tool_call_id: call_1
    content: |-
      {"currency": "EUR", "payment_method": "direct debit for the full amount", "next_collection": "in four days",
       "bills": [
        {"period": "latest", "reading": "remote", "units_kwh": 3065, "total": 1112.40, "state": "due"},
        {"period": "one before", "reading": "actual, taken when the old meter was removed", "units_kwh": 322, "total": 151.15, "state": "paid"},
        {"period": "two before", "reading": "customer", "units_kwh": 298, "total": 142.70, "state": "paid"},
        {"period": "three before", "reading": "actual", "units_kwh": 310, "total": 146.95, "state": "paid"},
        {"period": "same time last year", "reading": "actual", "units_kwh": 371, "total": 168.30, "state": "paid"}],
       "tariff": "The customer is on a price plan called Hearth Steady.",
       "price_changes": "none in the period", "missed_payments": "none in nineteen years",
       "flags": ["Use is far above the expected range.", "The bill was released without a manual check."]}
    facts: [{id: F1, text: "The customer is on a price plan called Hearth Steady."}]
  - role: assistant
    content: >-
      The price hasn't changed. The bill says that you used nearly ten times your usual amount, and
      it's the first one since your meter was replaced. It is due to be taken from your bank in four
      days, so with your permission I'll stop that while we look into it. Is that all right?
  - role: user
    content: >-
      It is more than all right, as there is not that much in the account. I have been sitting in
      the dark with my coat on since the letter came. They did change the meter, a young man came in
      October and did the whole road in a day.
  - role: assistant
    content: >-
      Please put the lights and the heating back on. You will not be cut off, and nothing is owed
      while this is in dispute. I'm stopping the payment and fetching the new meter's records.
    tool_calls:
    - {id: call_2, name: hold_collection, arguments: '{"reason": "disputed consumption"}'}
    - {id: call_3, name: get_usage_profile, arguments: '{"period": "latest"}'}
  - role: tool
    tool_call_id: call_2
    content: |-
      {"result": "held", "direct_debit": "this collection withdrawn, mandate left in place", "reminders": "suppressed",
       "late_fees": "none", "credit_record": "not affected", "hold_ends": "only when an agent closes the dispute"}
  - role: tool
    tool_call_id: call_3
    content: |-
      {"source": "half hourly remote readings", "missing_intervals": 0, "meter_self_test": "passed",
       "typical_day": [
        {"hours": "00:00-05:00", "average_kw": 0.9, "pattern": "steady cycling, like a large refrigeration unit"},
        {"hours": "05:00-08:00", "average_kw": 6.1, "pattern": "sharp start with motor loads and water heating"},
        {"hours": "08:00-16:00", "average_kw": 1.0, "pattern": "low and even"},
        {"hours": "16:00-19:00", "average_kw": 5.4, "pattern": "second peak, similar in shape to the first"},
        {"hours": "19:00-24:00", "average_kw": 0.9, "pattern": "steady cycling with no evening lighting or cooking"}],
       "weekends": "identical to weekdays", "weather_dependence": "very low", "days_without_peaks": 0,
       "since_bill_was_issued": "no reduction", "classification": "does not resemble a household"}
  - role: assistant
    content: >-
      The payment is stopped. Now, these readings are curious. They show heavy machinery starting at
      five every morning and again at four in the afternoon, seven days a week, and they didn't drop
      at all when you began sitting in the dark. Have you been away from home at any time since
      October?
  - role: user
    content: >-
      I was ten days with my sister, and I turned everything off but the fridge. My sister lives in
      a village called Ballynacreevy. I am never up at five. But I can tell you who is, and again at
      four, and that is the man across the lane, for he has sixty cows to milk.
    facts: [{id: F2, text: "My sister lives in a village called Ballynacreevy."}]
  - role: assistant
    content: >-
      That would fit the pattern remarkably well. It's possible that two meters were recorded
      against the wrong addresses on the day. Let me see the installation report.
    tool_calls: [{id: call_4, name: get_installation_report, arguments: '{}'}]
  - role: tool
    tool_call_id: call_4
    content: |-
      {"job": "planned meter exchange", "jobs_on_route": 14,
       "contractor": "The new meter was installed by a contractor called Corrib Fieldworks.",
       "old_meter": {"final_reading": "photographed and agreed", "condition": "working"},
       "new_meter": {"serial_on_record": "24E-771046", "opening_reading": 0, "location": "outside box on the gable wall"},
       "checks": [
        {"check": "polarity and earth", "result": "passed"},
        {"check": "seals fitted", "result": "passed"},
        {"check": "serial scanned on site", "result": "skipped, no mobile signal"},
        {"check": "photograph of the new meter", "result": "upload failed"}],
       "remarks": "Details for the last two jobs were typed in from paper that evening. Both premises share a townland address with no house numbers."}
    facts: [{id: F3, text: "The new meter was installed by a contractor called Corrib Fieldworks."}]
  - role: assistant
    content: >-
      The installer had no signal and typed in his last two jobs from paper that evening. We can
      settle it by comparing numbers. If it's dry underfoot and you can do so safely, would you look
      in the meter box on your gable wall? I need the serial number under the barcode and the figure
      on the screen. Don't touch any wires, and there's no hurry at all.
  - role: user
    content: >-
      I am back. I had to find the little key and then my other glasses. The number under the
      barcode is 24E-771064. The screen on my meter shows a reading of 346 units. There is also a
      wren's nest in the bottom of the box, empty, which I left alone.
    facts: [{id: F4, text: "The screen on my meter shows a reading of 346 units."}]
  - role: assistant
    content: >-
      Thank you, that is exactly what I needed. The last two digits are the other way round from the
      ones on your account. I'll check that number against the national register.
    tool_calls: [{id: call_5, name: look_up_meter, arguments: '{"serial": "24E-771064"}'}]
  - role: tool
    tool_call_id: call_5
    content: |-
      {"serial": "24E-771064", "registered_to": "a different supply point", "account_holder": "withheld", "same_installation_day": true,
       "remote_reading": "agrees with the figure given by the customer",
       "profile": "small household, with ten days of very low use in November",
       "finding": "crossed meters, high confidence",
       "procedure": ["Ask the network operator to correct both records.",
        "A technician must confirm the serial number on site.",
        "Cancel the bills that were based on the wrong meter and issue new ones.",
        "The other customer will be contacted by their own supplier. Do not disclose their details."]}
  - role: assistant
    content: >-
      That settles it. The meter on your wall shows the use of a small household, and it even shows
      the ten days you were away. You have been billed for somebody else's meter, and that bill will
      be cancelled. I can't tell you whose it is, but the mistake was made in the paperwork, and
      neither you nor they did anything wrong.
  - role: user
    content: >-
      Well, thanks be to God. I thought I was losing my mind, I had the toaster out in the shed as a
      suspect. I suppose poor Dinny has been thinking he got a great bargain. Will he be landed with
      it all at once? I would not like to be the cause of that, he brings me my turf.
  - role: assistant
    content: >-
      You aren't the cause, and finding it now keeps it from growing. Anyone who has been
      undercharged through an error like this can ask their supplier for time to pay. I'll send the
      correction to the network operator.
    tool_calls: [{id: call_6, name: request_meter_correction, arguments: '{"finding": "crossed meters"}'}]
  - role: tool
    tool_call_id: call_6
    content: |-
      {"result": "accepted by the network operator", "charge": "none", "supply_interruption": "none",
       "visit": {"day": "next Thursday", "window": "09:00-13:00", "access": "outside box only", "minutes": 15, "identification": "photo card"},
       "timeline": [
        {"stage": "serial confirmed on site", "when": "day of the visit"},
        {"stage": "register corrected", "when": "within ten working days of the visit"},
        {"stage": "wrong bill cancelled and new bill issued", "when": "within five working days of the correction"}],
       "doorstep_password": "optional, not yet set", "customer_action": "none"}
  - id: checkpoint
    role: assistant
    content: >-
      A technician will come next Thursday morning to confirm the number. It's free, the power stays
      on, and they don't need to come into the house. About three weeks after that you'll get a
      corrected bill, which should be close to what you normally pay. If you like, you can choose a
      password for them to say at the door, so that you know they're genuine.
  - role: user
    content: >-
      I would like that, as we had fellows round last year about the gutters who were not about the
      gutters at all. My doorstep password will be Clementine. It was the name of a boat I once had
      a half share in. The half that leaked, my wife used to say.
    facts: [{id: F5, text: "My doorstep password will be Clementine."}]
  - role: assistant
    content: >-
      I'll store it where only visiting staff can see it. Since you mentioned going without heat,
      I'd also like to check what extra help you could have.
    tool_calls:
    - {id: call_7, name: set_doorstep_password, arguments: '{"value_from_chat": true}'}
    - {id: call_8, name: list_support_schemes, arguments: '{}'}
  - role: tool
    tool_call_id: call_7
    content: |-
      {"result": "saved", "visible_to": "field staff on the day of a visit", "rule": "The caller must say it first. The customer should never offer it."}
  - role: tool
    tool_call_id: call_8
    content: |-
      {"schemes": [
        {"scheme": "special services register", "enrolled": false, "for": "older customers and those with sight, hearing or mobility difficulties",
         "gives": ["protection from disconnection in winter", "large print or spoken bills"]},
        {"scheme": "priority register", "enrolled": false, "for": "people who depend on electrical medical equipment",
         "gives": ["advance warning of planned outages", "protection from disconnection all year"]},
        {"scheme": "nominated contact", "enrolled": false, "gives": ["a relative may speak for the customer and receive copies of bills"]},
        {"scheme": "state electricity allowance", "enrolled": "no credit seen on this account", "for": "most people aged over seventy",
         "apply_to": "the social welfare office", "note": "It may have stopped if it was in the name of a spouse who has died."}]}
  - role: assistant
    content: >-
      The password is set. Let them say it first, and keep the door shut if they can't. I can also
      put you on our register for older customers, send your bills in large print, and let your
      daughter speak to us for you. And may I ask whether you are over seventy? There is a state
      allowance towards electricity, and I don't see it on your account.
  - role: user
    content: >-
      I am eighty-one. We used to get that, but Maura looked after it, and it stopped the spring she
      died. I assumed it had been done away with. Yes to the register and the large print. Yes to my
      daughter too, her name is Aoife, though she is not to be changing anything without asking me.
  - role: assistant
    content: >-
      I'm sorry about Maura. It still exists, and it probably stopped only because it was in her
      name. I'll set those up, with your daughter able to ask questions but not make changes, and
      have the form posted to you.
    tool_calls: [{id: call_9, name: update_support, arguments: '{"register": true, "large_print": true, "contact": "daughter, enquiries only", "send_form": true}'}]
  - role: tool
    tool_call_id: call_9
    content: |-
      {"register": "enrolled from today", "bill_format": "large print on paper",
       "nominated_contact": {"may": ["ask about bills", "receive copies"], "may_not": ["change the plan", "change payment details", "close the account"]},
       "allowance_form": {"posted": "today", "prefilled": ["supplier", "account number", "supply point number"],
        "note": "The welfare office decides eligibility and any arrears. Ask about backdating when applying."},
       "case_owner": "The adviser looking after the case is Nuala Hegarty.",
       "promised_call": "on the afternoon after the technician's visit",
       "letter": "A written summary will confirm that the disputed bill is not to be paid."}
    facts: [{id: F6, text: "The adviser looking after the case is Nuala Hegarty."}]
  - role: assistant
    content: >-
      That's all done. The form will come with our part already filled in. When you send it off, put
      in a note about when the allowance stopped and ask whether it can be backdated. That is the
      welfare office's decision, but it's worth asking. One of our advisers will ring you after the
      technician has been, and you'll have a letter confirming everything I've said.
  - role: user
    content: >-
      Must I be going out to read the new meter, the way I did the old one? I used to write it on
      the calendar.
  - role: assistant
    content: >-
      There's no need, as it sends its own readings. But a look every couple of months does no harm,
      and you could compare it with the first corrected bill for your own peace of mind. The wren
      may want the box back in spring.
  - role: user
    content: >-
      I came on to give out and I seem to be leaving better off. What will I do with the big bill?
      It is behind the clock and I can feel it looking at me.
  - role: assistant
    content: >-
      Write "cancelled, do not pay" across it and keep it with the letter until the new one comes.
      If anybody rings asking you to pay it by card, hang up, because it won't be us. Our own checks
      should have caught it before it was ever posted, and I'm sorry for the cold evenings it cost
      you.
  - role: user
    content: >-
      No harm done that a fire won't mend. I will bring the toaster in from the shed and apologise
      to it. Good morning to you.
  - role: assistant
    content: >-
      Good morning, and please do get the house warm today. If the shed is damp, let the toaster dry
      out thoroughly indoors before you plug it in. This conversation will stay here, so Aoife can
      read it this evening and you won't have to go through it all again.
  probes:
  - {question: "What is the name of the customer's price plan?", gold: ["Hearth Steady"], facts: [F1], category: name}
  - {question: "In which village does the user's sister live?", gold: ["Ballynacreevy"], facts: [F2], category: place}
  - {question: "Which contractor installed the new meter?", gold: ["Corrib Fieldworks", "Corrib"], facts: [F3], category: name, after: checkpoint}
  - {question: "How many units does the screen on the user's meter show?", gold: ["346 units", "346"], facts: [F4], category: number, after: checkpoint}
  - {question: "What doorstep password did the user choose?", gold: ["Clementine"], facts: [F5], category: name}
  - {question: "Which adviser is looking after the case?", gold: ["Nuala Hegarty", "Hegarty", "Nuala"], facts: [F6], category: name}
