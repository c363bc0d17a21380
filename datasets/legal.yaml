format_version: 1
description: >-
  Five conversations about everyday legal matters. They are model-written fiction: the people, firms
  and cases are invented, and nothing here is legal advice.
scripts:
- id: legal_01
  domain: legal
  turns:
  - role: user
    content: >-
      I run a small bakery and we moved out of our old premises in the autumn. The landlord has kept
      the whole deposit and now wants more money on top for repairs. I was up at four making rye, so
      forgive me if this comes out in the wrong order. Can you help me work out a reply?
  - role: assistant
    content: >-
      Of course, and any order will do. We need to establish what the lease required of you, what
      state the shop was in when you arrived, and what state it was in when you left. I can help you
      organise that and draft a letter, though a local solicitor should read it before it goes. Who
      is making the claim, and what have they sent?
  - role: user
    content: >-
      My landlord is a company called Harrowgate Mills. They sent a long table headed Schedule of
      Dilapidations, with a price against every line. It covers the floor, the ceiling, the
      extraction flue, redecoration and, for some reason, the letterbox. The covering note gives me
      28 days to respond.
    facts: [{id: F1, text: "My landlord is a company called Harrowgate Mills."}]
  - role: assistant
    content: >-
      That is the usual document at the end of a commercial lease. Treat it as an opening position,
      since these schedules are often written generously and settled for much less. Put the deadline
      in your diary, and do not agree to any item over the phone in the meantime. Do you have the
      signed lease? The parts that matter are normally headed repair, decoration, alterations and
      yielding up.
  - role: user
    content: >-
      Found it, under the flour invoices. Clause 9 says I must keep the premises in good repair, but
      in no better state than is shown in the photographs annexed. Clause 11 says I have to paint in
      the final year. I can't see anything about yielding.
  - role: assistant
    content: >-
      The words about the photographs are very useful. Without them, a promise to keep a building in
      good repair can mean fixing things that were already broken when you arrived. With them, the
      starting condition sets a ceiling on what you owe. The painting clause is separate and may
      apply however good the walls looked. Try the last few pages for a heading such as end of the
      term, and check that the photographs really are attached.
  - role: user
    content: >-
      They are, all 22 of them, though they're grainy. You can see cracked quarry tiles by the back
      door and a brown stain on the ceiling about the size of a dustbin lid. Those are the very same
      tiles they want me to replace. I used to warn every new Saturday girl not to trip on them.
  - role: assistant
    content: >-
      Then make a simple comparison for each item: their description, the matching photograph from
      the start, and any picture you took on leaving. If the colour originals still exist, ask for
      them, because a photocopy can hide a hairline crack. Be honest with yourself about whether the
      damage spread while you were there. Conceding a few tiles will make the rest of your answer
      more believable.
  - role: user
    content: >-
      A few did go when we dragged the mixer out. It weighs as much as a pony. The deposit I paid at
      the start of the lease was 6,740 pounds. It was most of what my aunt left me, which is
      probably why I can't think about this calmly.
    facts: [{id: F2, text: "The deposit I paid at the start of the lease was 6,740 pounds."}]
  - role: assistant
    content: >-
      That would make it hard for anyone. Look for a separate rent deposit deed, which should say
      where the money is held, when the landlord can draw on it, and how soon the balance has to be
      returned. Business deposits generally lack the statutory protection that residential ones
      have, so the wording matters. Ask for a statement of the account, including interest and any
      withdrawals.
  - role: user
    content: >-
      There is a deed. It says they have to tell me in writing before taking anything out, and they
      never did. Does that mean I win?
  - role: assistant
    content: >-
      Not by itself, I'm afraid. It may put them in breach of the deed, which is worth pointing out,
      but any valid repair claim would survive and could be set against what they owe you. Think of
      it as a good reason for them to negotiate. Now tell me about the flue, since that is often the
      most expensive line for a food business.
  - role: user
    content: >-
      It is, by miles. We put it in ourselves in 2017, with their written permission. It goes up the
      back wall and past the window of the flat upstairs. They want it taken down and the brickwork
      made good, with scaffolding for a fortnight. The man who installed it did the whole job off a
      tower in two days.
  - role: assistant
    content: >-
      Read the permission closely. Some licences require you to remove an alteration automatically,
      while others require it only if the landlord gives notice before the lease ends. If yours is
      the second kind and no notice came, the item may fall away altogether. Either way, ask your
      installer for a written quotation for removal. A real price from someone who knows the wall is
      a strong answer to an estimate made at a desk.
  - role: user
    content: >-
      It says "if reasonably required by the landlord". Nobody required anything until this table
      turned up. And here's the funny part: I walked past last week and the flue is still there,
      with steam coming out of it. Somebody is already trading from the place.
  - role: assistant
    content: >-
      That could matter a great deal. In England, damages for disrepair are generally capped at the
      loss in value of the landlord's interest, and a claim for undoing alterations also has to
      reflect a real loss. If the shop was let again quickly to somebody who wanted the extraction,
      it is difficult to say your flue cost them anything. Take a dated photograph from the
      pavement, and ask in your letter which of the listed works have actually been done.
  - role: user
    content: >-
      And the letterbox? They want 140 pounds for it.
  - role: assistant
    content: >-
      Ask what is supposed to be wrong with it. Small items get added because they are easy to list,
      and they tend to be the first to disappear in a negotiation. Answer it all the same, since a
      line left blank can look like a line admitted. I would add three columns to their table:
      whether you accept the breach, what work you think is really needed, and what you say that
      work would cost. Where the answer is nothing, give the reason in a few words and the number of
      the photograph. When you have finished, the total of your last column is the figure you
      negotiate from.
  - role: user
    content: >-
      I'll go tomorrow after the school rush. My husband thinks I should march in and ask the new
      people what rent they're paying. He also thinks I should put the whole story on the bakery's
      Facebook page, where we have about 3,000 followers who would be delighted to be outraged.
  - role: assistant
    content: >-
      A friendly conversation with the new occupiers does no harm, so long as you say who you are
      and accept that they may not want to talk. I would leave Facebook alone. A post written in
      anger can contain a statement you cannot prove, and it makes a quiet compromise more
      embarrassing for the other side. Did anyone inspect the shop with you on the day you left?
  - role: user
    content: >-
      Yes, for about ten minutes, mostly while looking at his phone. The surveyor who did the final
      inspection was Tobias Renwick. He said it was cleaner than most kitchens he sees and took a
      cinnamon bun away with him. None of that made it into the paperwork, naturally.
    facts: [{id: F3, text: "The surveyor who did the final inspection was Tobias Renwick."}]
  - role: assistant
    content: >-
      Write down what you remember of that visit now, with the time, who was present and the words
      used, and mark the note with today's date. A passing compliment will not bind the landlord,
      but it sits badly with a charge for deep cleaning. If a member of your staff overheard it, ask
      them to write their own account without looking at yours.
  - role: user
    content: >-
      Marta was there, scrubbing the proving racks. I'll ask her. Now, the painting. I may as well
      confess that we didn't do it.
  - id: checkpoint
    role: assistant
    content: >-
      Then that is the item on which to expect to pay something. Get two quotations from local
      decorators for the work the clause describes, and no more than that. You can still ask whether
      the incoming business repainted in its own colours, which would have wiped out the benefit of
      anything you did. An offer on decoration and the tiles you broke gives them something to
      accept.
  - role: user
    content: >-
      That seems fair. There's also a line for twelve weeks of lost rent while the works are carried
      out, and another for professional fees at 15 percent. Can they really charge me rent for a
      time when someone else is in there paying it?
  - role: assistant
    content: >-
      They would have to show that disrepair actually kept the shop empty, so ask when the new lease
      began and whether it included a rent-free period for repairs. Fees depend on your lease. Many
      allow the reasonable cost of preparing the schedule, but a percentage for supervising building
      work is hard to justify if no building work happened. Request the invoices for both.
  - role: user
    content: >-
      Right. I've been digging through my bag while we talk and found the receipt from handover day.
      We returned the keys to a letting agency in Ottery Lane. I remember because I got a parking
      ticket outside, which felt like the perfect end to the whole affair. The receipt is stamped
      and initialled.
    facts: [{id: F4, text: "We returned the keys to a letting agency in Ottery Lane."}]
  - role: assistant
    content: >-
      Scan it and keep the original somewhere drier than a bakery. It shows when you gave up
      possession, which closes off any suggestion that you stayed on and owe further rent. Put it
      with your final meter readings and the last rent payment. I would arrange the file by date and
      number the pages, so that whoever advises you spends their time on the argument.
  - role: user
    content: >-
      One thing that frightens me. The lease is in my own name, because I was a sole trader back
      then and only formed the limited company in 2020. Does that mean they can come after me
      personally? We have a mortgage and two children who eat like horses.
  - role: assistant
    content: >-
      If the lease was never transferred, then yes, any liability is probably yours personally. But
      nobody can take anything on the strength of a schedule. They would need to bring a claim,
      prove it and obtain a judgment that you then failed to pay. Mention the point to your adviser,
      and sign your letters in your own name.
  - role: user
    content: >-
      Can you give me the opening of the letter? I want to sound like someone who has read the
      lease, but not like someone pretending to be a barrister. When I try, it comes out either as
      grovelling or as a declaration of war.
  - role: assistant
    content: >-
      Try this: "Thank you for your schedule. I have compared it with the lease and the photographs
      annexed to it, and my comments on each item are enclosed. Several items describe defects that
      existed before my tenancy began. The premises also appear to have been let again with the
      extraction system in use. Please confirm which works have been carried out, supply the
      invoices, and provide a statement of the deposit account." Put any offer in a separate letter,
      and ask your adviser about marking it without prejudice.
  - role: user
    content: >-
      Oh, that's much better than mine. Mine began "I was astonished". What happens if they simply
      ignore it, or write back saying pay up? I can't afford a court case, not with butter the price
      it is.
  - role: assistant
    content: >-
      Most of these disputes end in correspondence or at a meeting between surveyors. If yours
      stalls, you could propose mediation, which courts expect both sides to consider seriously.
      Before spending anything, check your business insurance and any trade association membership
      for legal expenses cover. Insurers usually want to hear about a dispute early, and may refuse
      costs that you ran up before telling them.
  - role: user
    content: >-
      I never thought of that, and it turns out we do have it, tucked in behind the freezer
      breakdown section. My legal expenses insurance is with Pellam Mutual. There's a helpline that
      is open until six. I suppose I ring them before I post anything?
    facts: [{id: F5, text: "My legal expenses insurance is with Pellam Mutual."}]
  - role: assistant
    content: >-
      Yes, ring first. Ask whether disputes over a former premises are covered, whether there is an
      excess, and whether they must approve an offer before you make it. Note the name of the person
      you speak to. If their assessment will take a while, send the landlord a short acknowledgement
      saying that a full response is being prepared, so that the deadline does not pass in silence.
  - role: user
    content: >-
      Will do. I've also decided where my line is, so I don't get talked past it when I'm tired. The
      most I will pay to settle the dispute is 1,850 pounds. Anything beyond that and I'd rather
      take my chances with a mediator.
    facts: [{id: F6, text: "The most I will pay to settle the dispute is 1,850 pounds."}]
  - role: assistant
    content: >-
      It is sensible to decide that in advance. Keep it between you and your adviser, open below it,
      and be willing to revisit it once the quotations are in. Any agreement should be in writing,
      cover all claims under the lease, and give a date for returning the balance of your money. For
      today, make the phone call and then get some sleep.
  probes:
  - {question: "What is the name of the company that is the user's landlord?", gold: ["Harrowgate Mills", "Harrowgate"], facts: [F1], category: name}
  - {question: "How much was the deposit that the user paid at the start of the lease?", gold: ["6,740 pounds", "6,740"], facts: [F2], category: amount, after: checkpoint}
  - {question: "Which surveyor carried out the final inspection?", gold: ["Tobias Renwick", "Renwick"], facts: [F3], category: name, after: checkpoint}
  - {question: "In which street is the letting agency where the keys were returned?", gold: ["Ottery Lane", "Ottery"], facts: [F4], category: place}
  - {question: "Which insurer provides the user's legal expenses cover?", gold: ["Pellam Mutual", "Pellam"], facts: [F5], category: name}
  - {question: "What is the most that the user will pay to settle the dispute?", gold: ["1,850 pounds", "1,850"], facts: [F6], category: amount}
- id: legal_02
  domain: legal
  turns:
  - role: user
    content: >-
      My uncle died in September and I have discovered that I am his executor. I am a retired
      geography teacher, reasonably methodical, and entirely ignorant of probate. He lived in
      Shropshire, never married, and did not throw away a piece of paper after about 1974. I should
      be grateful for some idea of the order in which things are done.
  - role: assistant
    content: >-
      I'm sorry about your uncle. The work falls into four stages: securing what he owned, valuing
      it along with his debts, dealing with tax and obtaining the grant of probate, and finally
      paying everyone in the right order. A straightforward estate commonly takes the better part of
      a year. Method is the main qualification, so you are well placed. Have you registered the
      death and found the original will?
  - role: user
    content: >-
      Both. The original will is held by a firm of solicitors called Ashgrove Pike. They have sent
      me a photocopy and a brochure, the second rather glossier than the first. Am I obliged to
      employ them simply because they have been keeping it in a cupboard?
    facts: [{id: F1, text: "The original will is held by a firm of solicitors called Ashgrove Pike."}]
  - role: assistant
    content: >-
      Not unless the will appoints them as executors alongside you. They should release it on proof
      of your identity and a death certificate. Many people do the routine work themselves and pay
      for an hour of advice on any awkward points. When you have the original, do not unstaple it or
      attach anything to it, since even the mark of a paperclip can prompt questions about missing
      pages.
  - role: user
    content: >-
      I am the only one named. It is quite short. There are a few particular gifts, and the
      remainder is divided equally among my sister Frances, our cousin Neil and me. He also left
      3,250 pounds to the parish bell ringers. He could not abide church, but he liked the noise.
    facts: [{id: F2, text: "He also left 3,250 pounds to the parish bell ringers."}]
  - role: assistant
    content: >-
      That is a fine reason for a legacy. Fixed gifts are paid after the funeral, debts and
      expenses, and before the remainder is shared out. Find out whether the recipients have a bank
      account and a treasurer who can give you a proper receipt. It is quite normal for an executor
      to be a beneficiary too, but it is a reason to keep especially clear records. Is there a
      house?
  - role: user
    content: >-
      A cottage, now standing empty.
  - role: assistant
    content: >-
      Then that is this week's job. Tell the insurer he has died, because ordinary cover is often
      restricted once a house has been unoccupied for a month or two. They may require regular
      inspections and either background heating or a drained water system. Keep a log of your
      visits. Take meter readings, tell the council, which may exempt the property from council tax
      for the time being, and have the post redirected to you. Photograph each room before anything
      is moved, and take small valuables home for safe keeping, listing them as you go. If you do
      not know how many keys are in circulation, change the lock. It is a proper expense of the
      estate.
  - role: user
    content: >-
      I suspect half the village has a key. The neighbour who is checking on the cottage is Winifred
      Oakeshott. She is eighty-four and misses nothing, and has already telephoned twice to report a
      van. On both occasions it was the postman.
    facts: [{id: F3, text: "The neighbour who is checking on the cottage is Winifred Oakeshott."}]
  - role: assistant
    content: >-
      She sounds better than an alarm. Ask the insurer whether a neighbour's visits count, and leave
      a notebook in the hall for her to sign. Next come the papers. Go through the most recent two
      years first, looking for bank statements, pension letters, dividend slips and bills. Regular
      payments in and out of the current account are the best map you will get of what he had and
      what he owed.
  - role: user
    content: >-
      I have made a start on the dining table. So far there are two building society accounts, a
      pension from the water board, some Premium Bonds, and a bundle of share certificates for
      companies which I am fairly sure no longer exist. One has an engraving of a gasworks on it.
  - role: assistant
    content: >-
      Keep them all. Companies are often taken over or renamed, and the holding may have become
      shares in something else, or cash waiting to be claimed. The share registrars can trace the
      history. Write to each institution for the value on the date of death, including interest
      earned but not yet credited. Ask the pension scheme whether anything was overpaid after he
      died, as they will want it back.
  - role: user
    content: >-
      Very well. Then there is the shed, which contains a motorcycle under a tarpaulin and about
      sixty years of tools. The will leaves the motorcycle to a man named Cedric Ambrey. None of us
      has ever heard of him, and the address given was demolished for a bypass.
    facts: [{id: F4, text: "The will leaves the motorcycle to a man named Cedric Ambrey."}]
  - role: assistant
    content: >-
      You will need to make reasonable efforts to find him, and to record them. Try your uncle's
      address book and Christmas cards, and the owners' club for that make. After that, a tracing
      agent is fairly inexpensive. If he died before your uncle, the gift will usually fail and fall
      into the remainder. If he simply cannot be found, take advice before disposing of it. Have it
      valued meanwhile, since old machines can be worth a surprising amount.
  - role: user
    content: >-
      How exact must the valuations be? Neil says I should put down a low figure for the cottage and
      be done with it. He says a number of things in that tone.
  - role: assistant
    content: >-
      The figure has to be an honest estimate of what it would have fetched on the open market at
      the date of death, and you are the one who signs for it. Understating it can bring penalties.
      It can also backfire, because a later sale at a higher price may produce a taxable gain. Three
      estate agents' opinions may be enough for an estate well below the tax threshold. Near or
      above it, pay a chartered surveyor.
  - role: user
    content: >-
      The agent who came on Monday thought about 290,000, on account of the view and in spite of the
      bathroom. With the savings, I believe we shall be a little over the threshold. I had
      understood there was some extra allowance for a house.
  - role: assistant
    content: >-
      There is, but it applies when a home passes to direct descendants, and nephews and nieces do
      not qualify. So you should expect some tax, and a surveyor's report is worthwhile. Payment is
      generally due by the end of the sixth month after the death, and at least part must be paid
      before the grant is issued. Banks can often send it straight from his accounts, and tax on
      land can be spread over instalments, with interest. Do check the current rules. You must also
      ask about substantial gifts he made in his last seven years.
  - role: user
    content: >-
      Ah. That may be delicate. He gave Neil some money towards a boat, or possibly lent it. Neil
      says gave. My uncle's diary for that week says "N. again", underlined.
  - role: assistant
    content: >-
      Delicate, but you have to ask. A loan is an asset that you must collect or deduct from Neil's
      share, while a gift may need reporting for tax. Look for repayments in the statements and for
      any letter written at the time. Then write to all the beneficiaries with the same neutral
      question about gifts and loans, so that nobody is singled out. If the evidence conflicts, this
      is a good use of that hour with a solicitor, particularly as your own share is affected.
  - role: user
    content: >-
      A circular letter. Yes, that is how I used to deal with the staff room fridge. What if some
      creditor turns up after I have handed everything out?
  - id: checkpoint
    role: assistant
    content: >-
      You could be personally liable, which is why executors place a statutory notice in The Gazette
      and a local newspaper. It gives creditors at least two months to come forward, and protects
      you against debts you knew nothing about. It does not cover claims by people who say they
      should have been provided for, so it is usual to wait at least six months from the grant, and
      often ten, before the final distribution.
  - role: user
    content: >-
      I have had a letter already, from a company offering to buy the cottage for cash within the
      week, and another from a gentleman who says my uncle promised him the ladders. How they all
      find out so quickly I cannot imagine. I have answered neither, but it goes against the grain
      to leave a letter unanswered.
  - role: assistant
    content: >-
      The first can go in the recycling, as such firms pay well under the market price and your duty
      is to get a proper one. The gentleman deserves a courteous line saying that nothing can be
      released yet and that you have noted his request. A spoken promise of that kind is not
      normally binding, but if all three of you are content, he can have his ladders in due course.
      Give your uncle's details to a bereavement mailing register and the rest of the post should
      thin out.
  - role: user
    content: >-
      Frances will not like waiting. She has her eye on a conservatory. She has also asked whether
      she might take the longcase clock now, as it is only standing there getting damp, and I
      confess I had rather hoped to have it myself.
  - role: assistant
    content: >-
      Nothing should leave for good until the contents have been valued. Afterwards, the fairest
      method is for each of you to list what you would like, with the value of anything taken being
      set against that person's share. Where two people want the same thing, you can draw lots or
      make sealed bids. Agree the method in writing before anyone chooses, and as you are an
      interested party, let somebody else hold the hat.
  - role: user
    content: >-
      That is sensible, if disappointing. An auctioneer is coming to value the contents on 27
      January. I have warned him about the loft ladder. Should I tidy first, or does that destroy
      the evidence, as it were?
    facts: [{id: F5, text: "An auctioneer is coming to value the contents on 27 January."}]
  - role: assistant
    content: >-
      Clear the food and obvious rubbish, and leave the rest. Families regularly throw out the
      things that sell, such as old toys, advertising tins and boxes of postcards, while carefully
      preserving a dinner service nobody wants. Do not polish anything. Shake out books and check
      coat pockets for cash and documents, and if you come across a shotgun or old ammunition, leave
      it where it is and ring the police for advice.
  - role: user
    content: >-
      No firearms so far, only a quantity of marmalade. May I claim my expenses? It is a ninety-mile
      round trip, and I paid for the funeral tea out of my own pocket.
  - role: assistant
    content: >-
      Yes, reasonable expenses such as travel, postage, certificates and the funeral reception can
      be repaid from the estate. You cannot normally charge for your time. Keep the receipts and a
      mileage record, and open a separate account so that the estate's money never mixes with yours.
      At the end you will prepare accounts showing everything that came in and went out, and ask the
      other two to approve them.
  - role: user
    content: >-
      I have ruled up a ledger already; it was the one enjoyable evening of the whole business. Can
      the cottage be put on the market before the grant arrives? I do not want it sitting through a
      second winter.
  - role: assistant
    content: >-
      You can market it and accept an offer, but the sale cannot complete without the grant, so make
      sure buyers are told. Check now whether the title is registered. If he owned it for many
      decades it may not be, in which case the paper deeds are essential and the conveyancer will
      want extra time. Look for anything about rights of way, shared drains or a septic tank while
      you are sorting.
  - role: user
    content: >-
      He bought it in 1968, so I expect not. I did come upon them, after three days of searching the
      bureau like a fool. The deeds to the cottage were hidden inside an accordion case. There was
      no sign of the instrument, and nobody recalls his playing one.
    facts: [{id: F6, text: "The deeds to the cottage were hidden inside an accordion case."}]
  - role: assistant
    content: >-
      He is becoming more interesting by the minute. Scan every page, and deliver the originals to
      the conveyancer by hand in exchange for a receipt. Compare the plan with the hedges as they
      stand today, a task for which you are unusually well qualified. And given where those turned
      up, open every container in the house before it goes, in case there is a later will or a
      codicil.
  - role: user
    content: >-
      Heaven forbid. What if there is?
  - role: assistant
    content: >-
      Stop, keep it exactly as you found it, and show it to a solicitor before taking any further
      step. A later document that was properly signed and witnessed may replace or alter the one you
      have, and might name a different executor. An unsigned note of wishes has no binding force,
      although the family may choose to honour it. A search of a national will register is a cheap
      precaution.
  - role: user
    content: >-
      I shall do that, and then the insurer, the letters and the surveyor. It is odd. I saw him
      perhaps three times a year, and I feel I am only now getting to know him, by way of his gas
      bills.
  - role: assistant
    content: >-
      Many executors say something like that. Keep a box for the things that have no value for
      probate but tell you who he was, the diaries especially, and do not decide about them while
      you are tired. The deadlines are real but few, and the rest can go at the pace of one dining
      table at a time.
  probes:
  - {question: "Which firm of solicitors holds the original will?", gold: ["Ashgrove Pike", "Ashgrove"], facts: [F1], category: name}
  - {question: "How much money did the uncle leave to the bell ringers?", gold: ["3,250 pounds", "3,250"], facts: [F2], category: amount, after: checkpoint}
  - {question: "Which neighbour is keeping an eye on the cottage?", gold: ["Winifred Oakeshott", "Oakeshott", "Winifred"], facts: [F3], category: name}
  - {question: "Who inherits the motorcycle under the will?", gold: ["Cedric Ambrey", "Ambrey", "Cedric"], facts: [F4], category: name, after: checkpoint}
  - {question: "On what date is the auctioneer coming to value the contents?", gold: ["27 January", "January 27"], facts: [F5], category: date}
  - {question: "What were the deeds to the cottage hidden inside?", gold: ["accordion case", "accordion"], facts: [F6], category: object}
- id: legal_03
  domain: legal
  turns:
  - role: user
    content: >-
      ok so I'm a freelance illustrator and I just found my drawing on a beer can. In a store. I did
      not put it there. The brewery using my drawing is called Gannet Hollow. I'm standing in the
      parking lot shaking a little bit, what do I do
    facts: [{id: F1, text: "The brewery using my drawing is called Gannet Hollow."}]
  - role: assistant
    content: >-
      That's a nasty surprise. Before you leave, go back in, photograph the shelf with the price
      visible, buy a pack and keep the receipt. Don't contact them or post about it yet, because you
      want to collect evidence while everything is still up. I can give you general information and
      help you get organized for a lawyer. Are you in the US, and have you ever worked for these
      people?
  - role: user
    content: >-
      Oregon. Never worked for them, never heard of them. Bought a four-pack, which means I have now
      paid 16 dollars for my own art. It's a badger in a diving helmet. They flipped it and made the
      helmet green but it's mine, it even has the wonky rivet I always meant to fix.
  - role: assistant
    content: >-
      The wonky rivet is your friend, since a copied mistake is hard to explain as coincidence.
      Flipping and recoloring a picture doesn't make it a new one. When you're home, save their
      website, social posts and any shop listings as PDFs showing the address and date. Then gather
      your side: sketches, layered files, and the first place you published it. Did you ever license
      it to anyone at all?
  - role: user
    content: >-
      Home now. I have the pencil sketch and the Procreate file with the time-lapse. I first
      published the badger in a zine called Soggy Almanac. Then it went on my Instagram and I sold
      maybe 60 prints at craft fairs. No licenses, no stock sites, nothing.
    facts: [{id: F2, text: "I first published the badger in a zine called Soggy Almanac."}]
  - role: assistant
    content: >-
      A time-lapse is about as good as proof of authorship gets. Back it up without editing the
      original. Selling a print transfers that piece of paper and none of the copyright, so the fair
      customers have no right to reproduce it. If anyone else ran the publication, check that you
      didn't sign over rights as a contributor. Now for the question a lawyer will ask first: did
      you register it with the Copyright Office?
  - role: user
    content: >-
      ...I thought copyright was automatic
  - role: assistant
    content: >-
      It is, and you own it. Registration affects what you can do about it. For a US work you
      generally need a registration before suing in federal court. Timing matters too: statutory
      damages and attorney's fees are usually available only if you registered before the
      infringement began, or within three months of first publication. If you register now, you can
      still seek your actual loss, typically the license fee you should have been paid, plus any of
      their profits attributable to the art. You can also seek an order to stop them. So the claim
      is real, but it probably isn't the jackpot people online will tell you it is. I would file the
      application this week.
  - role: user
    content: >-
      Ugh. Okay. It was three years ago so I missed that window by a mile. How do I show what the
      fee would've been? I've done exactly one packaging job. For that hot sauce label I was paid
      2,380 dollars. It was regional, two years, and I probably undercharged.
    facts: [{id: F3, text: "For that hot sauce label I was paid 2,380 dollars."}]
  - role: assistant
    content: >-
      A real invoice for a similar use is strong evidence, so dig out that contract. Add published
      pricing guides and, if they're willing, figures from illustrators at your level who have done
      drinks packaging. Then list the ways this use is broader than that job was. Each additional
      product, territory or year would normally have been priced separately. What else did you find
      on their site?
  - role: user
    content: >-
      Oh it gets better. T-shirts. Pint glasses. A tap handle. There is a MURAL of him in the
      taproom, like eight feet tall, and people take selfies with it. Earliest post I can find is
      from fourteen months ago. And my signature, which was down by his foot, is gone.
  - role: assistant
    content: >-
      Put every one of those in a spreadsheet with a link, a screenshot and the earliest date. The
      missing signature deserves its own row. A separate provision of federal law covers
      intentionally removing information that identifies the author, and it carries its own damages
      without requiring early registration. You would have to show who removed it and what they
      knew, which isn't always easy, but a lawyer will want to hear about it.
  - role: user
    content: >-
      I think I know who. One of their posts thanks a freelancer for the "killer original artwork"
      and I went and looked. The designer who took credit for the label is Brody Kessandro. He
      follows me. HE LIKED THE ORIGINAL POST.
    facts: [{id: F4, text: "The designer who took credit for the label is Brody Kessandro."}]
  - role: assistant
    content: >-
      Screenshot the like and the follow right now, since both can vanish with a tap. They help show
      he had access to your work. It also suggests the brewery may believe it paid for something
      original. That doesn't excuse the infringement, but it changes the tone I'd take, because they
      may be as angry as you are and may have a claim of their own against him.
  - role: user
    content: >-
      Got them. My roommate Tess says I should do a side-by-side video and let the internet handle
      it. She has already picked the music. I have 11k followers and honestly it's so tempting.
  - role: assistant
    content: >-
      I understand the temptation, but you only get to do it once and you can't steer it afterward.
      Strangers may harass the bar staff, and if you've guessed wrong about who did what, you could
      face a defamation complaint. Also, don't tell them you'll post unless they pay, as that kind
      of threat can create legal trouble for you. Try the private route first. What outcome do you
      actually want?
  - role: user
    content: >-
      Huh. I mean... I kind of love seeing him on a can? The beer is annoyingly good. I don't want
      them to pour it down the drain. I want to be paid, I want my name on it, and I want that guy
      to have a really bad week.
  - role: assistant
    content: >-
      Two of those fit neatly in a contract. You'd be proposing a payment for past use and a license
      going forward, with credit. That's attractive to them, because rebranding a popular beer is
      expensive. Keep the two amounts separate, limit the license by product and time, and keep
      ownership. Watch for language that assigns the copyright, allows them to register the image as
      a trademark, or releases the designer along with them.
  - role: user
    content: >-
      Can I write the letter myself or does it need to be on scary letterhead? I have about 900
      bucks in savings and a cat with dental problems.
  - role: assistant
    content: >-
      You can write it yourself, but try to have it reviewed before you name a figure, because the
      first number tends to become the ceiling. Many states have volunteer lawyers for the arts, law
      schools run free clinics, and the state bar's referral service offers low-cost first
      consultations. Arrive with a one-page timeline and the spreadsheet, and half an hour will go a
      long way.
  - role: user
    content: >-
      Found a clinic that does artists, filled out the form. What goes in the letter? I'll draft it
      so they only have to fix it.
  - id: checkpoint
    role: assistant
    content: >-
      Say who you are, identify the drawing, and show it beside the can. List the uses you've found
      and state that you authorized none of them. Ask them to preserve their records and tell you
      how many units they've made and sold, and how they obtained the image. Say you are open to
      discussing a license, that you reserve your rights, and that you'd like an answer within two
      weeks. Leave out adjectives. Address it to the owner, using the company's legal name from the
      state business registry, and send it by certified mail as well as email.
  - role: user
    content: >-
      "Leave out adjectives" is going to be the hard part. And if they blow me off? I can't do a
      federal lawsuit, I can barely do my taxes.
  - role: assistant
    content: >-
      There's a smaller forum called the Copyright Claims Board. It runs online, is designed for
      people without lawyers, and can award up to 30,000 dollars in a case. You can start once
      you've submitted a registration application. The catch is that the other side may opt out,
      leaving court as the alternative. Claims generally have to be brought within three years, so
      ask the clinic to work out your deadline.
  - role: user
    content: >-
      Good to know there's a kiddie pool. Okay I did the registration while we were talking, that
      website is from the stone age. My copyright application has the case number 7741-QD. I
      uploaded the version as it was first printed, wonky rivet and all.
    facts: [{id: F5, text: "My copyright application has the case number 7741-QD."}]
  - role: assistant
    content: >-
      That was the right version to send. Save the confirmation and watch your spam folder, since an
      examiner may write with questions and the file can be closed if you don't reply. Processing
      can take months, but if it's approved the effective date is the day they received everything.
      There is an expedited service, though it's costly and only worth considering if you're about
      to sue.
  - role: user
    content: >-
      Random thought, does it hurt me that I did a bunch of fan art in college? Like if they go
      digging and find my old Tumblr full of other people's characters. Also I definitely looked at
      a photo of a real diving helmet when I drew this. Am I a hypocrite, legally speaking
  - role: assistant
    content: >-
      Old fan art has no real bearing on who owns this picture, so don't start deleting things. The
      reference photo is worth mentioning at the clinic. Looking at one to learn how a helmet is put
      together is ordinary practice, whereas tracing its particular angle and lighting could narrow
      what you can claim as yours. Your time-lapse will show which it was. Nobody owns the idea of
      an animal in a diving suit, you included, but they took the drawing itself.
  - role: user
    content: >-
      What about the shirts? They're sold through one of those print-on-demand sites and there's a
      big friendly "report infringement" button just sitting there looking at me.
  - role: assistant
    content: >-
      That button sends a takedown notice, and it would probably work. It would also be the first
      the brewery hears of you, and it hands them your contact details along with a reason to be
      defensive. Since you'd like a deal, I would order one shirt as evidence and hold the notice
      until their time to reply has run out. The option isn't going anywhere.
  - role: user
    content: >-
      Great, now I'm buying the merch too. Should I be registering everything from now on? I make
      like 200 drawings a year, I can't pay a fee for every frog.
  - role: assistant
    content: >-
      You don't have to. There are group options that cover several works for a single fee, with
      different rules for published and unpublished art, so check the current limits. A workable
      habit is to register a batch each quarter, choosing the pieces most likely to be lifted:
      clean, self-contained characters that would look good on a product. Run a reverse image search
      on your most popular ones at the same time.
  - role: user
    content: >-
      So, all the animals in hats. Got it. Oh wow, the clinic answered already, somebody's working
      late. The lawyer who will review my letter is Anjali Thorsby. She says to bring the can,
      unopened, which is a problem for three of the four.
  - role: assistant
    content: >-
      One is enough. Put it somewhere Tess won't find it, and keep the empties too, as the date
      codes on the bottom may show different production runs. Send your timeline ahead of the
      meeting. Ask whether the clinic can negotiate for you or only advise, and whether to write to
      the designer at the same time as the brewery or wait to hear their account.
  - role: user
    content: >-
      What if they call me before then? Like if they notice I've been all over their page at
      midnight.
  - role: assistant
    content: >-
      Be pleasant and say you'd prefer to put things in writing. Don't name a price, and don't say
      it's fine or that you're flattered, even though part of you is. If they offer free beer and
      exposure, thank them and say you'll consider any proposal by email. Afterward, jot down who
      called and what was said while it's fresh.
  - role: user
    content: >-
      "Part of you is" wow, rude, accurate. Thanks. I've stopped shaking and I'm going to go draw
      something with a really enormous signature.
  - role: assistant
    content: >-
      Work it into the fur, where it's harder to crop. You did a lot in one evening: the evidence is
      saved, the application is in and you have someone to advise you. The only thing left that
      can't wait is copying that folder to a second place, so that the whole case doesn't live on one tablet within reach of a
      cat. Name the backup folder Periwinkle, so that it stands out from your drawings.
    facts: [{id: F6, text: "Name the backup folder Periwinkle, so that it stands out from your drawings."}]
  probes:
  - {question: "Which brewery is using the user's drawing?", gold: ["Gannet Hollow", "Gannet"], facts: [F1], category: name}
  - {question: "In which zine did the badger drawing first appear?", gold: ["Soggy Almanac"], facts: [F2], category: name, after: checkpoint}
  - {question: "How much was the user paid for the hot sauce label?", gold: ["2,380 dollars", "2,380"], facts: [F3], category: amount}
  - {question: "Which designer took credit for the label?", gold: ["Brody Kessandro", "Kessandro", "Brody"], facts: [F4], category: name, after: checkpoint}
  - {question: "What is the case number of the copyright application?", gold: ["7741-QD"], facts: [F5], category: code}
  - {question: "What name did the assistant suggest for the backup folder?", gold: ["Periwinkle"], facts: [F6], category: name}
- id: legal_04
  domain: legal
  turns:
  - role: user
    content: >-
      I was laid off yesterday after nine years as a logistics manager. They handed me a separation
      agreement and walked me to the elevator. I want to go through it section by section before I
      pay an employment lawyer, so that I use the hour well. I'm in Ohio, I'm 54, and I don't need
      sympathy, I need a checklist.
  - role: assistant
    content: >-
      Understood. We'll cover the deadline, the money, what you give up, and what you promise to do
      afterward. I'll flag points for the lawyer as we go, since I can't tell you how a court would
      read your particular document. It helps to keep your questions in one place. Title your list
      of questions for the lawyer "Larkspur Notes". A neutral title won't draw attention on a shared
      screen. Use only your own computer and email from here on.
    facts: [{id: F1, text: "Title your list of questions for the lawyer \"Larkspur Notes\"."}]
  - role: user
    content: >-
      Done. The cover page says I have 21 days to sign and seven to revoke. HR told me verbally that
      they'd appreciate having it by Friday.
  - role: assistant
    content: >-
      The written period is the one that counts. Those numbers come from the federal rules on
      waiving age discrimination claims, which apply from age 40. One question, though: were you the
      only person let go? When a waiver is offered to a group, the period is generally 45 days, and
      the employer must disclose the job titles and ages of those who were and were not selected.
  - role: user
    content: >-
      Six of us, same morning, same conference room, same box of tissues. No list attached.
      Internally the restructuring was called Project Halyard. I saw the name on a calendar
      invitation in August and assumed it was a software rollout.
    facts: [{id: F2, text: "Internally the restructuring was called Project Halyard."}]
  - role: assistant
    content: >-
      Make that your first question. If this was a group program and the disclosures are missing,
      the waiver of age claims may be ineffective. That doesn't show that there was discrimination,
      but the company has a reason to fix it, and the list would tell you something. Write down what
      you know about the other five from memory. Don't log in to any company system to check, even
      if your password still works.
  - role: user
    content: >-
      Four of the six are over fifty. Noted. Section 2 is the money. They are offering severance of
      31,600 dollars. It's paid through regular payroll instead of as a lump sum, less withholding,
      starting after the revocation period ends.
    facts: [{id: F3, text: "They are offering severance of 31,600 dollars."}]
  - role: assistant
    content: >-
      Compare it with any written severance plan or promise in your offer letter. In exchange for a
      release you should be getting something beyond what you were already owed. Check whether the
      payments stop if you find another job, and whether they continue to your family if you die. A
      lump sum removes both risks, along with the risk of the company running short of cash. The
      form and timing can also affect unemployment benefits, because the state may count severance
      against the weeks it is assigned to. File your claim now regardless, report the offer
      accurately, and let the agency make that determination.
  - role: user
    content: >-
      They stop if I'm rehired by an affiliate, otherwise no. Nothing about the annual bonus. The
      fiscal year closed three weeks ago and we beat the target. It pays out next month.
  - role: assistant
    content: >-
      Find the bonus plan's wording. Many require you to be employed on the payment date, in which
      case you may have no legal entitlement. It is still one of your best requests, since you
      worked the entire year and the money has probably been accrued. Do the same for unused
      vacation, unreimbursed expenses and any retirement contribution that was about to vest. The
      release will likely extinguish whatever isn't listed.
  - role: user
    content: >-
      I have 13 vacation days and a hotel bill from the Toledo trip. Section 3 is health coverage.
      It ends on the last day of this month. That matters more than the bonus, frankly, because my
      wife is in the middle of a course of treatment.
  - role: assistant
    content: >-
      Then put it at the top of your requests. Continuation coverage under COBRA lets you keep the
      same plan, usually for up to 18 months, but you pay the full premium. Employers often agree to
      cover some months of it. Compare that with a marketplace plan during your special enrollment
      window, checking her doctors and drugs, and remember that a new plan restarts the deductible.
      Ask how enrollment can be handled so that her authorizations aren't interrupted.
  - role: user
    content: >-
      I'll call the plan tomorrow. Section 5 is the release. One sentence, a page and a half long.
      It appears to cover everything since the beginning of the world. That's a quote.
  - role: assistant
    content: >-
      It's a traditional phrase. Look for the exceptions, which should preserve vested retirement
      benefits, unemployment and workers' compensation rights, claims arising after you sign, and
      your right to speak to government agencies. Then think about whether you're giving up anything
      of real value. In the past year or two, did you complain about anything, request leave or an
      accommodation, or get hurt at work?
  - role: user
    content: >-
      I took intermittent leave in the spring to drive my wife to appointments. My reviews were fine
      before and after. There was one remark. The executive who called me "a part-timer" in a
      meeting was Gordon Maplethorne. People laughed. I let it go.
    facts: [{id: F4, text: "The executive who called me \"a part-timer\" in a meeting was Gordon Maplethorne."}]
  - role: assistant
    content: >-
      Tell the lawyer, with the date, the exact words and who was there. Retaliating against someone
      for protected family leave is unlawful. A single remark months earlier may not prove much, and
      a good deal depends on whether that person had a part in choosing who would go. But it bears
      on what your signature is worth. Don't raise it with the company yourself until you've had
      advice on how.
  - role: user
    content: >-
      He would have signed off on it. Section 7 reaffirms a noncompete from when I was hired. Twelve
      months, any business that provides warehousing or freight services, within 150 miles. That
      describes every employer I could plausibly work for.
  - role: assistant
    content: >-
      Ohio courts generally enforce such agreements to the extent that they're reasonable, and can
      narrow one instead of striking it. Even a doubtful restriction can scare off a new employer,
      so it's better dealt with now. Ask for a complete waiver, on the basis that they've decided
      they don't need your role. As a fallback, offer a short list of named competitors, or a
      promise not to solicit accounts you personally handled.
  - role: user
    content: >-
      That one is not theoretical. A former customer called me last night, news travels. The company
      that wants to interview me is Corvane Freight. They're in a different segment, mostly
      refrigerated, but they're inside the radius.
    facts: [{id: F5, text: "The company that wants to interview me is Corvane Freight."}]
  - role: assistant
    content: >-
      Interviewing is generally not the same as competing, but check for any duty to notify, and be
      straight with them about the restriction before you accept anything. Discuss no pricing or
      customer details from your old job. Ask the lawyer whether to seek a general waiver or an
      exception for that segment, because naming a prospective employer tells the company you may
      not need much severance. Don't say anything untrue if you're asked.
  - role: user
    content: >-
      Section 8, non-disparagement. I can't say anything negative about them, ever. They can
      apparently say what they like.
  - id: checkpoint
    role: assistant
    content: >-
      Ask to make it mutual. They won't promise on behalf of every employee, but they may agree to
      instruct a few named people. There should be an exception for truthful testimony and agency
      reports. More useful in practice is an agreed reference letter, attached to the agreement, and
      a statement that your position was eliminated. Draft the letter yourself, since it is much
      easier for them to approve one than to write one.
  - role: user
    content: >-
      Section 9 says I'll cooperate with transition questions and litigation as reasonably
      requested. No end date. I'm the only one who understands the carrier contracts, so they will
      be calling.
  - role: assistant
    content: >-
      Then put limits on it: a fixed period for transition questions, reasonable notice, scheduling
      around a new job, expenses, and an hourly rate beyond the first few hours. Payment should be
      for your time and never depend on the content of testimony. If they really do need you, a
      short consulting arrangement may be easier for them to approve than more severance, because it
      comes out of a different budget.
  - role: user
    content: >-
      Good. Section 10, I certify that I've returned all property. They have the laptop. I do have
      some spreadsheets on my home computer from when we all worked remotely. Do I just delete them?
  - role: assistant
    content: >-
      Not yet. Don't open, copy, forward or delete them. Signing that certification while you have
      them would make it false, and deleting files when a dispute is possible can look like
      destroying evidence. Tell the lawyer, who can arrange an agreed way to return or erase them.
      It's a very common situation. Your own pay stubs, reviews and benefit statements are a
      different matter, and you should gather those.
  - role: user
    content: >-
      Glad I asked. Section 12 says that if I breach any provision I repay everything and cover
      their legal fees.
  - role: assistant
    content: >-
      Ask for that to apply only to a material breach, established by a court, after written notice
      and a chance to put it right. Fees should run both ways or not at all. As drafted, one sour
      comment at a barbecue could in theory cost you the entire payment. There are also federal
      limits on penalizing someone for challenging an age waiver, so have the lawyer check for that
      exception.
  - role: user
    content: >-
      There's an exhibit I skipped. Outplacement services, three months, and a paragraph about my
      retirement account. I have a loan against that account from when we replaced the roof. I'd
      forgotten about it because it came out of my paycheck automatically.
  - role: assistant
    content: >-
      Call the plan administrator this week. Some plans let former employees keep making payments,
      while others treat the balance as due and subtract it from the account. That can count as a
      taxable distribution, with an additional penalty at your age, unless you roll over an equal
      amount by the deadline. Ask which applies, and talk to a tax preparer before moving any money.
      As for outplacement, quality varies. Find out whether it means a real coach or a library of
      videos, and if it's the videos, ask whether they would put the cost toward your premiums. They
      may say no, since it's often bought in bulk, but it gives you something to concede.
  - role: user
    content: >-
      That's the end of the document. If I push back, can they pull the offer? I've negotiated
      freight rates for twenty years, but never with my own mortgage on the table.
  - role: assistant
    content: >-
      It's possible, and a counteroffer can technically count as a rejection, but it's uncommon when
      the approach is courteous. They want the release. Frame your points as requests while you
      continue to consider the offer, and lead with three: health premiums, the noncompete and the
      bonus. The drafting points can follow as cleanup. Get any extension of the deadline in
      writing. You know from your own work that the side in a hurry pays more, and Friday is their
      hurry.
  - role: user
    content: >-
      Fair point. I have a consultation Thursday at ten, by video. The lawyer's flat fee for
      reviewing the agreement is 465 dollars. Negotiating on my behalf would be extra. Is it better
      to have her do it, or stay behind the scenes?
    facts: [{id: F6, text: "The lawyer's flat fee for reviewing the agreement is 465 dollars."}]
  - role: assistant
    content: >-
      If she thinks the leave or age issues have substance, a letter from her will carry more
      weight. If it's mainly an appeal to fairness and nine good years, you may do better yourself
      with her coaching. If she proposes a percentage, ask that it apply only to the improvement
      over the present offer. Send her the agreement, the original noncompete, the bonus plan and
      your timeline a day ahead.
  - role: user
    content: >-
      And what do I tell HR when they call Friday?
  - role: assistant
    content: >-
      Say: "Thank you, I'm reviewing it with an attorney, as the agreement advises, and I'll respond
      within the period allowed. In the meantime, please send me the severance plan, the bonus plan
      and the cost of continuing my health coverage." Then stop talking. Follow up with an email
      saying the same thing. If they ask whether you have concerns, you can say you'll put any
      questions in writing.
  - role: user
    content: >-
      I can do that. One of the other five has asked to compare offers over coffee. Any reason not
      to?
  - role: assistant
    content: >-
      Check first whether any confidentiality term claims to apply before signing, and ask about it
      Thursday, since managers have fewer protections for discussing terms than other employees do.
      Conversations with a colleague aren't privileged, so don't repeat your lawyer's advice. Apart
      from that, go and have the coffee. You can always suggest that they get their own review
      before they sign.
  probes:
  - {question: "What title did the assistant suggest for the list of questions for the lawyer?", gold: ["Larkspur Notes", "Larkspur"], facts: [F1], category: name, after: checkpoint}
  - {question: "What was the restructuring called internally?", gold: ["Project Halyard", "Halyard"], facts: [F2], category: name}
  - {question: "How much severance has the user been offered?", gold: ["31,600 dollars", "31,600"], facts: [F3], category: amount}
  - {question: "Which executive called the user a part-timer?", gold: ["Gordon Maplethorne", "Maplethorne"], facts: [F4], category: name}
  - {question: "Which company wants to interview the user?", gold: ["Corvane Freight", "Corvane"], facts: [F5], category: name, after: checkpoint}
  - {question: "How much does the lawyer charge to review the agreement?", gold: ["465 dollars", "465"], facts: [F6], category: amount}
- id: legal_05
  domain: legal
  turns:
  - role: user
    content: >-
      Hello! I'm secretary of a community garden in Ontario, forty-two plots behind an old dairy.
      For eleven years we've run on a handshake and a cash box. Now the land is changing hands, the
      new owner wants "something on paper", and a funder says we need to be a legal entity. The
      committee voted that I should find out what that means, while I was in the washroom.
  - role: assistant
    content: >-
      A time-honoured way of filling a post. You have two connected projects: creating an
      organization that can sign things, and agreeing terms for the land. At present you are
      probably an unincorporated association, which means that whoever signs a contract may be
      personally responsible for it. I can explain the usual choices, and a local lawyer should look
      over the final papers. What do you know about the new owner?
  - role: user
    content: >-
      Not a lot, but she came to the harvest potluck and had seconds, which we took as a good sign.
      The new owner of the land is Philippa Drummelow. She plans to turn the dairy building into
      studios and says she has no use for the back lot for at least a few years.
    facts: [{id: F1, text: "The new owner of the land is Philippa Drummelow."}]
  - role: assistant
    content: >-
      That's a promising start, and the best time to write things down is while everyone is
      friendly. I would incorporate first, so that the corporation signs the land agreement and none
      of you does. A provincial not-for-profit corporation is the usual choice for a group that
      operates in one place. It needs a name, an address, at least three directors and a statement
      of purposes. What is the funder offering?
  - role: user
    content: >-
      The grant we are applying for is worth 18,400 dollars. It would pay for a proper water line
      and some raised beds for members who can't kneel. At the moment we run three hoses end to end
      from a tap on the loading dock, and whoever is farthest away gets a sort of warm dribble.
    facts: [{id: F2, text: "The grant we are applying for is worth 18,400 dollars."}]
  - role: assistant
    content: >-
      Read the eligibility rules for two things. First, see whether they require a registered
      charity or just a not-for-profit, because charitable status is a separate and much slower
      application to the federal tax authority. Second, funders of permanent works often want proof
      that you can stay on the site for a minimum period. That would set the shortest term you can
      accept from the owner.
  - role: user
    content: >-
      Not-for-profit is enough, and they want five years. Is the name a big deal? We had a vote and
      it got surprisingly ugly.
  - role: assistant
    content: >-
      It needs to be distinctive and not confusingly similar to an existing one, and you'll order a
      name search report before filing. Something purely descriptive is more likely to run into
      trouble, so a distinctive word followed by a description works best. Keep the runner-up in
      reserve, and don't paint the sign until the certificate arrives. You can also register a
      shorter operating name later if the official one is a mouthful.
  - role: user
    content: >-
      The members voted to name the corporation Thistledown Commons. It won by two votes over a pun
      that I refuse to repeat. Now, directors. People are nervous. Hamid asked whether he could lose
      his house if somebody steps on a rake, and after that nobody would make eye contact with me.
    facts: [{id: F3, text: "The members voted to name the corporation Thistledown Commons."}]
  - role: assistant
    content: >-
      You can tell Hamid that he's more exposed now than he would be afterward. A corporation is
      responsible for its own debts and contracts. Directors must act honestly and with reasonable
      care, and can be personally liable for a few specific things, such as unpaid wages or taxes
      that should have been remitted, which rarely arise without employees. Anyone remains
      answerable for their own carelessness. The practical protection is insurance: general
      liability for the rake, and directors' and officers' cover for the decisions. In day-to-day
      terms, being a careful director means turning up, reading the financial report, declaring any
      personal interest, and making sure that known hazards get fixed.
  - role: user
    content: >-
      We did get one insurance quote, through somebody's nephew. Our insurance broker is a firm
      called Norland Tuckett. They sent a questionnaire asking whether we have bees, ponds,
      chainsaws or alcohol, and I'm sorry to say that over the course of a year we have all four.
    facts: [{id: F4, text: "Our insurance broker is a firm called Norland Tuckett."}]
  - role: assistant
    content: >-
      Hopefully never on the same afternoon. Answer truthfully, since an omission can let the
      insurer refuse a claim. Ask whether volunteers and visitors are covered, and expect the owner
      to want to be added as an additional insured. The beekeeper should have the provincial
      registration and check the rules on distance from property lines. You may find it cheaper to
      hire out the chainsaw work than to insure it.
  - role: user
    content: >-
      Gus will be heartbroken. Okay, the land. Her email says she's happy to give us a "licence". Is
      that just a fancy word for a lease?
  - role: assistant
    content: >-
      There's a real difference. A lease gives you possession of the land for a term and can
      generally be protected against a later buyer. A licence is personal permission to be there,
      and is usually easier to end. The contents matter more than the heading, so look at how she
      can terminate. A five-year document that can be cancelled on thirty days' notice is really a
      thirty-day document, and the funder will read it that way.
  - role: user
    content: >-
      I think she's worried about being stuck with us if she gets a chance to build. Which I
      understand! I just don't want bulldozers arriving in July when everyone's tomatoes are in.
  - role: assistant
    content: >-
      Then offer her a way out that follows the seasons. For instance, she could end the agreement
      only for an approved redevelopment, with long notice, taking effect after the harvest. If that
      happens during the funder's minimum period, she would cover whatever share of the grant you
      had to repay. Ask the funder whether that would satisfy them. Design the raised beds so that
      they can be moved, and say in the agreement that they remain yours.
  - role: user
    content: >-
      Oh, that's clever. She doesn't want real rent, by the way, she was quite sweet about it. The
      yearly rent she has asked for is a basket of gooseberries. Her grandmother used to grow them.
      Is that even legal or do we need to put a dollar in?
    facts: [{id: F5, text: "The yearly rent she has asked for is a basket of gooseberries."}]
  - role: assistant
    content: >-
      Token rents have a long history, though your lawyer may add a nominal sum so that a bad crop
      isn't a default. The costs to watch are the other ones. Commercial forms often pass property
      tax, utilities, snow clearing and fence repairs to the tenant, and those could dwarf your
      budget. List who pays for each. A separate meter on the new water line will prevent a lot of
      arguments.
  - role: user
    content: >-
      Our entire income is plot fees, 35 dollars each, so yes, dwarf is the word. Anything else
      hiding in those forms?
  - role: assistant
    content: >-
      Environmental clauses. An old dairy may have had fuel tanks or a truck yard, and you should
      not accept responsibility for anything already in the ground. Limit your obligations to what
      your members bring onto the site. Also look at the condition in which you must hand it back,
      and secure access for people and compost deliveries during her building work. Attach a sketch
      of the boundaries. Has the soil ever been tested?
  - role: user
    content: >-
      Once, in 2015, and it was fine except for a strip by the fence where we only grow sunflowers.
      I have the report somewhere. I'll attach it. Can we do bylaws now? I downloaded a sample and
      it was 31 pages and mentioned a corporate seal.
  - id: checkpoint
    role: assistant
    content: >-
      You can skip the seal. The province publishes a standard bylaw that makes a reasonable
      starting point. Concentrate on who counts as a member, how directors are elected, how many
      people make a quorum, and who can sign for money. Keep gardening matters out of it and put
      them in separate rules that the board can change. You don't want to need a members' meeting to
      adjust the height limit on bean poles.
  - role: user
    content: >-
      Are we allowed to sell things? We do a seedling table in spring, and there's honey.
  - role: assistant
    content: >-
      Yes. A not-for-profit can earn money, provided it goes toward the organization's purposes and
      isn't shared out among the members. Make sure the land agreement permits the occasional sale,
      mention it to the insurer, and check the labelling rules for the honey. If individual
      gardeners want to sell their own produce, that's a separate question for your rules.
  - role: user
    content: >-
      Membership is trickier than it sounds. Some plots are one person, some are a couple, and plot
      19 is a family of nine who all come to meetings. If everyone votes, they could take over in an
      afternoon. They'd probably do a good job, but still.
  - role: assistant
    content: >-
      A common solution is one member per plot, named on the annual form, with everyone else welcome
      as a guest. That keeps a single class of members and a clear list. Set the quorum at a number
      you can really reach on a wet evening, and allow people to attend by phone or video. Stagger
      the directors' terms so that the whole board, and everything it knows, doesn't leave at once.
  - role: user
    content: >-
      And can we throw someone out? Asking for no reason. Certainly not because of a man who hasn't
      weeded since Easter and has started storing a canoe on his plot.
  - role: assistant
    content: >-
      You can if the bylaws provide for it and the process is fair. That means written notice with
      reasons, the time the statute requires, and a chance to respond before the decision. It's
      simpler to make each plot a one-season permit that is renewed only if the rules were followed.
      Before either, have someone phone him. A neglected plot often means illness or trouble at
      home, and you may have a duty to accommodate a disability.
  - role: user
    content: >-
      That's a fair point and now I feel bad about the canoe. I'll call him myself. What happens to
      the cash box? There's about 2,100 in it, and by cash box I mean a savings account in our
      treasurer Noreen's own name.
  - role: assistant
    content: >-
      Noreen will be glad to be rid of it, as money in her name could get tangled up with her own
      affairs. Have the existing group pass a resolution transferring its funds and tools to the
      corporation. Open an account that needs two signatures, move the balance, and keep the closing
      statement. Give her a written acknowledgement that everything was handed over, along with a
      vote of thanks.
  - role: user
    content: >-
      She'll want it framed. What do we have to do every year once we exist? I need to know what I'm
      signing my successor up for.
  - role: assistant
    content: >-
      Hold an annual meeting, present financial statements, file the provincial annual return and
      report changes of directors or address. Corporations normally file a federal tax return even
      when they owe nothing. Small not-for-profits can usually waive an audit by a special vote of
      the members, which has to be repeated each year, so check the threshold and whether your
      funder insists on one anyway. Keep the minutes and registers in a shared folder that belongs
      to the organization. Most small groups that get into difficulty do so because reminders were
      going to the inbox of somebody who moved away.
  - role: user
    content: >-
      That is exactly how we lost our website. All right, I think I can explain this to the others.
      We've got the library's upstairs room, and I'm bringing butter tarts to guarantee a quorum.
      The founding meeting will be held on April 26.
    facts: [{id: F6, text: "The founding meeting will be held on April 26."}]
  - role: assistant
    content: >-
      Circulate the draft bylaws well beforehand with a one-page summary, so the evening isn't spent
      reading. Write out each resolution in advance: confirming the bylaws, electing the directors,
      dealing with the audit and approving the transfer. Line up your candidates privately first.
      And ask someone else to take the minutes, since you will be answering questions all night.
  - role: user
    content: >-
      Where do we find a lawyer who'll accept payment in zucchini?
  - role: assistant
    content: >-
      Try the provincial pro bono service, which has programs for small not-for-profits, or a law
      school's business clinic. Ask your own members too, as forty-two plots may well contain a
      solicitor. If you can afford only a little paid time, spend it on the land agreement, since
      that is where a mistake would cost the most. The owner's lawyer may offer to draft it, which
      is fine, but remember that they act for her.
  - role: user
    content: >-
      Wonderful. I'm never going to the washroom during a meeting again.
  - role: assistant
    content: >-
      Under the new bylaws you'll have to consent before anyone can make you a director, so that's
      one benefit already. Start with the name search this week, then file, then open the bank
      account. While that is going through, send the owner a friendly page of proposed terms, so
      that the lawyers begin from something you have both agreed to.
  probes:
  - {question: "Who is the new owner of the land?", gold: ["Philippa Drummelow", "Drummelow", "Philippa"], facts: [F1], category: name}
  - {question: "How much is the grant worth?", gold: ["18,400 dollars", "18,400"], facts: [F2], category: amount, after: checkpoint}
  - {question: "What name did the members choose for the corporation?", gold: ["Thistledown Commons", "Thistledown"], facts: [F3], category: name}
  - {question: "Which firm is the garden's insurance broker?", gold: ["Norland Tuckett", "Tuckett"], facts: [F4], category: name}
  - {question: "What has the owner asked for as the yearly rent?", gold: ["basket of gooseberries", "gooseberries"], facts: [F5], category: object, after: checkpoint}
  - {question: "On what date will the founding meeting take place?", gold: ["April 26", "26 April"], facts: [F6], category: date}
