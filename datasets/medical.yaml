format_version: 1
description: >-
  Five conversations about arranging and understanding care. They are model-written fiction: the
  patients, clinicians and clinics are invented, and nothing here is medical advice.
scripts:
- id: medical_01
  domain: medical
  turns:
  - role: user
    content: >-
      My dad is having his right hip replaced next month and I've been elected family organizer,
      mostly because I own a label maker. His surgeon is Dr. Ilse Varnhagen. Dad is 78, lives alone,
      and insists he will need no help whatsoever. Where do I even start?
    facts: [{id: F1, text: "His surgeon is Dr. Ilse Varnhagen."}]
  - role: assistant
    content: >-
      Start by splitting it into three jobs: what the hospital needs beforehand, what has to change
      in the house, and who will be with him afterward. Many people go home within a day or two,
      which surprises families, so the last two deserve most of your attention. His care team's
      instructions come ahead of anything I suggest. Have they given him a packet or scheduled a
      preoperative visit?
  - role: user
    content: >-
      There's a packet. He has been using it as a coaster. The visit is a week from Tuesday and it
      says to allow three hours for blood work, an EKG and a talk with anesthesia. It also says to
      bring all his medications, which live in a shoebox along with some fishing tackle.
  - role: assistant
    content: >-
      Bring the shoebox, minus the hooks. Original containers let the nurse check the strength and
      the prescriber, and they turn up things people forget to mention, such as eye drops, sleep
      aids and supplements. Ask for written instructions on which to continue and which to pause,
      and don't let him stop anything on his own. It also helps to note what he really takes, if
      that differs from the label.
  - role: user
    content: >-
      It definitely differs. He takes the blood pressure one every day, the cholesterol one when he
      remembers, and fish oil by the handful because his friend Lou swears by it. I think he's also
      taking a lot more ibuprofen than he admits to.
  - role: assistant
    content: >-
      Tell the team exactly that, and call about the ibuprofen now instead of waiting for the visit.
      Regular use can affect the kidneys, stomach and blood pressure at his age, and it matters for
      bleeding around surgery. They may have a better way to control his pain until then. He may be
      more candid if you put it to him as a question about how much the hip hurts. Has he ever
      reacted badly to a drug or to anesthesia?
  - role: user
    content: >-
      Anesthesia was fine when he had his gallbladder out in 2009. He sang, apparently. I'll go
      through his old papers this weekend to see if there's anything else. Can we talk about the
      house? It's a split level, and there are stairs between him and absolutely everything.
  - role: assistant
    content: >-
      A physical therapist will normally practice stairs with him before discharge, so they may be
      less of a barrier than you fear. Still, aim for as few trips a day as possible. Count the
      steps, note which side the rail is on, and take photos to show the therapist. Then pick the
      level with a bathroom and make it his base, with a bed, a firm chair with arms, a lamp and a
      phone charger.
  - role: user
    content: >-
      Does it have to be a hospital bed?
  - role: assistant
    content: >-
      Rarely. An ordinary bed is fine if it is firm and high enough that he can sit on the edge with
      his feet flat and stand without a struggle. A sofa bed or an air mattress is usually too low
      and too unsteady. If you need to move a real bed between floors, do it a week early and have
      him sleep there for a few nights, so the route to the bathroom is familiar before he has to
      manage it groggy and sore. Leave enough clear floor on one side for him to turn around, and
      ask the therapist which side he should get out on. Which level are you thinking of?
  - role: user
    content: >-
      That would be the den. Seven steps down, rail on the left, little bathroom with a shower
      stall. The trouble is that the only chair is a recliner so low and soft that I need a running
      start to get out of it, and I'm 49 with both original hips.
  - role: assistant
    content: >-
      The recliner should probably take a vacation. He wants a seat high enough that his knees are
      no higher than his hips, with arms he can push on. Ask the team about a raised toilet seat, a
      shower chair and a long grabber, since the restrictions vary with the surgical approach. Roll
      up loose rugs, tape down cords and add night lights. Before buying equipment, see whether
      anyone nearby lends it out.
  - role: user
    content: >-
      Way ahead of you on one item. We are borrowing his walker from the Tamarack Grange. They have
      a whole closet of donated stuff and you just sign a clipboard. It has tennis balls on the feet
      already, which he finds humiliating, so I'm told I have to get those off.
    facts: [{id: F2, text: "We are borrowing his walker from the Tamarack Grange."}]
  - role: assistant
    content: >-
      Plastic glides do the same job with more dignity. Take it along to the hospital so the
      therapist can set the height and check that it locks open properly. Before then, walk it
      through the house yourself, especially the bathroom doorway, which is where people discover
      that it doesn't fit. A clip-on bag is useful too, because he won't have a free hand for
      carrying things.
  - role: user
    content: >-
      Good call. The other hazard is Biscuit, his beagle, who sleeps in doorways and believes every
      dropped object is food. Dad will not hear of sending him away. Honestly I think the dog is the
      reason he agreed to the operation, since he can't manage their walk anymore.
  - role: assistant
    content: >-
      Then Biscuit is part of the recovery plan. Use a baby gate to keep him out of the walking
      route, put a bell on his collar, and have someone else handle the leash until the therapist
      says otherwise. Keep him off the bed and away from the incision. Open pill bottles over a
      table, too, since a single dropped tablet can be dangerous to a dog. Who can stay overnight at
      first?
  - role: user
    content: >-
      Me for the first five nights, then my brother Curtis flies in from Denver for a week. Curtis
      means well but he once let a cactus die. After that it's neighbors dropping by. Is that
      enough? I have no feel for how helpless Dad will be.
  - role: assistant
    content: >-
      It is a reasonable plan, provided it can stretch if he is slower than expected. He will
      probably be walking short distances from the first day, but will need help with meals, socks,
      showers and keeping track of medicine. Tiredness lasts longer than people expect. Overlap with
      Curtis for half a day so he can watch the routine, and leave him a single written page on the
      refrigerator.
  - role: user
    content: >-
      One page, laminated, labeled. He'll love it. What about therapy afterward? The packet mentions
      both home visits and outpatient, and I can't tell whether we're supposed to choose or whether
      somebody chooses for us.
  - role: assistant
    content: >-
      Usually the surgical team recommends one, based on how he moves in the hospital and whether he
      can get to a clinic. Some people start at home and switch later. What you can do now is call
      his insurer and ask whether prior authorization is needed, which providers are in network, and
      how many visits are covered. Get a reference for the call and keep it with the packet.
  - role: user
    content: >-
      I actually sat on hold with them this morning, I just didn't understand what I was being told.
      His plan has approved 17 physical therapy visits. The woman said more could be requested if
      there was a documented need, and then we got cut off.
    facts: [{id: F3, text: "His plan has approved 17 physical therapy visits."}]
  - id: checkpoint
    role: assistant
    content: >-
      That means the therapist can ask for an extension by showing that he is improving but has not
      reached his goals. Mention the limit at the first session so they can space things out and
      apply before it runs out. Most of the progress comes from the exercises he does between
      appointments. Walking the dog again is exactly the sort of concrete goal therapists like to
      write down.
  - role: user
    content: >-
      Okay. Now the part that keeps me up at night. How do I tell normal recovery from something
      going wrong? I don't want to call the office about every bruise, but I really don't want to be
      the daughter who said it was probably nothing.
  - role: assistant
    content: >-
      Call 911 for chest pain, sudden shortness of breath, fainting, signs of a stroke, or severe
      hip pain with a leg that looks shorter or turned. Call the surgical team right away for calf
      pain or new swelling, fever, spreading redness, drainage from the wound, new confusion, or any
      fall. Some bruising and swelling are expected, but the trend should be toward better. If you
      are unsure, call anyway. The office would much prefer an unnecessary question to a late one.
  - role: user
    content: >-
      That's going on the fridge in red. Oh, and Dad just texted back about reactions, in all
      capitals as usual. He is allergic to an antibiotic called cefprozil. He says it gave him hives
      from neck to knees years ago and he never told anyone because it went away.
    facts: [{id: F4, text: "He is allergic to an antibiotic called cefprozil."}]
  - role: assistant
    content: >-
      Please pass that to the surgical office today and repeat it to anesthesia, because it could
      affect what they give him in the operating room. They will want to know how soon the hives
      appeared and whether he had any swelling or trouble breathing. Have it added to the pharmacy
      record as well. On the day, check that it is on his wristband.
  - role: user
    content: >-
      Sending a portal message now. You mentioned confusion. My grandmother got very strange after
      an operation, thought the nurses were stealing her shoes. Is there anything we can do to head
      that off?
  - role: assistant
    content: >-
      That sounds like delirium, which is fairly common in older adults after surgery and usually
      temporary. Tell anesthesia that it worries you. Families can help by making sure he has his
      glasses and hearing aids, opening the blinds in the daytime, encouraging fluids as allowed,
      and protecting his sleep. You know his normal self better than the staff do, so speak up if he
      seems unusually muddled or unusually quiet. Be frank with them about any alcohol, too.
  - role: user
    content: >-
      One beer with the ball game, and I believe him on that one. I'll pack spare hearing aid
      batteries. On the morning of surgery we have to check in at the Wexcombe Pavilion. It's an
      ungodly hour, so I'm sleeping at his place the night before to keep him away from the toaster.
    facts: [{id: F5, text: "On the morning of surgery we have to check in at the Wexcombe Pavilion."}]
  - role: assistant
    content: >-
      Good idea. Follow their fasting instructions to the letter, including whatever they say about
      clear liquids and morning pills. Pack loose pants, shoes with backs, his ID and insurance
      card, and a copy of his health care proxy if he has one. Bring a charger and something to eat
      for yourself. The wait includes preparation and the recovery room, so it runs much longer than
      the operation does.
  - role: user
    content: >-
      I'm nervous about the pain pills afterward. He'll either refuse them to prove a point or
      forget he took one and take another. There is no middle setting with this man. He once drove
      himself to urgent care with a fishhook through his thumb and stopped for gas on the way.
  - role: assistant
    content: >-
      Ask for a written schedule at discharge, and keep a log with the time of every dose. Let one
      person be in charge of the bottles. Tell him the point of pain control is to let him do his
      exercises. If he is ever hard to wake or his breathing is slow, call 911, and ask the
      pharmacist beforehand about keeping naloxone in the house.
  - role: user
    content: >-
      He did the proxy when Mom died, so that's covered. Food is my next worry. He lives on canned
      chili and saltines. I thought I'd fill the freezer, but is there anything he should be eating
      in particular?
  - role: assistant
    content: >-
      Unless he has been given a special diet, aim for some protein at every meal and plenty of
      fiber, since pain medicine and sitting around both cause constipation. Ask the team what they
      recommend for that before it starts. Appetite is often poor for a week or two, so freeze small
      portions of things he already likes. Store them at waist height so that he can reach them
      without bending.
  - role: user
    content: >-
      Homemade chili it is, with extra beans. I think that's everything. Wait, one more for the
      calendar, it was on the back page under a coffee ring. His wound check appointment is on
      February 23. That lands during my brother's shift, so he'll have to do the driving.
    facts: [{id: F6, text: "His wound check appointment is on February 23."}]
  - role: assistant
    content: >-
      Ask the therapist to show you both how to get him in and out of a car. Typically the seat goes
      all the way back, he sits down first, and then brings his legs around. If Curtis is renting,
      an ordinary sedan or small SUV is easier than anything very low or very tall. Send a list of
      questions along, including when your dad can drive again.
  - role: user
    content: >-
      That will be his first and only question. Thank you. I feel about forty percent less panicked
      than I did an hour ago.
  - role: assistant
    content: >-
      I'll take forty percent. The calls to the surgical office are the only urgent part, and the
      furniture can wait for the weekend. Let him make as many of the small decisions as you can,
      since a man who chose where the chair goes is more likely to sit in it. And line up someone to
      give you an afternoon off during that first week.
  probes:
  - {question: "Who is the surgeon of the user's father?", gold: ["Ilse Varnhagen", "Varnhagen"], facts: [F1], category: name, after: checkpoint}
  - {question: "Where is the family borrowing the walker from?", gold: ["Tamarack Grange", "Tamarack"], facts: [F2], category: place}
  - {question: "How many physical therapy visits has the plan approved?", gold: ["17", "seventeen"], facts: [F3], category: number, after: checkpoint}
  - {question: "Which antibiotic is the user's father allergic to?", gold: ["cefprozil"], facts: [F4], category: name}
  - {question: "Where must the family check in on the day of the operation?", gold: ["Wexcombe Pavilion", "Wexcombe"], facts: [F5], category: place}
  - {question: "On what date is the wound check appointment?", gold: ["February 23", "23 February", "Feb 23"], facts: [F6], category: date}
